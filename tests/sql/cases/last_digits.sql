-- A hash sees every bit of a double.
CREATE TEMPORARY VIEW x AS SELECT id, (id - 10000) / 13.37d AS wide, (id - 10000) / 4999d AS narrow, CAST(concat(id % 977 + 1, 'e', id % 629 - 323) AS DOUBLE) AS any_size FROM range(0, 20000, 1, 2);
SELECT sum(hash(exp(wide))), sum(hash(exp(narrow))), sum(hash(exp(any_size))), sum(hash(exp(-any_size))) FROM x;
SELECT sum(hash(ln(wide))), sum(hash(ln(narrow))), sum(hash(ln(any_size))), sum(hash(ln(1 + narrow / 1e6))) FROM x;
SELECT sum(hash(log2(any_size))), sum(hash(log10(any_size))), sum(hash(log10(narrow))), sum(hash(log(3, wide))) FROM x;
SELECT sum(hash(cosh(wide))), sum(hash(cosh(narrow))) FROM x WHERE abs(narrow) > 0.35;
SELECT string(exp(x)), string(ln(x)), string(log10(x)), string(cosh(x)) FROM VALUES (0d), (1d), (1000d), (-1000d), (710.4d), (double('inf')), (double('-inf')), (double('nan')) AS v(x);
SELECT try_aes_decrypt(x'00', '0123456789abcdef', 'CBC', 'DEFAULT', 'a'), try_aes_decrypt(x'00', '0123456789abcdef', 'CTR');
