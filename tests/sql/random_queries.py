"""Random queries that mean the same to Spark and to DuckDB, and have just one right answer."""

import itertools
import random
from dataclasses import dataclass

# Each has the columns of TABLE_COLUMNS. `id` is unique, and `k` is skewed.
TABLE_ROWS = {"empty": 0, "tiny": 7, "small": 40, "medium": 300, "large": 60_000}
TABLE_COLUMNS = {"id": "int", "k": "int", "n": "int", "s": "text", "m": "decimal", "d": "date"}
KINDS = ["int", "int", "int", "text", "decimal", "date"]
# Of the pairs of rows that a join or a correlated subquery may have to compare.
MOST_PAIRS = 100_000


@dataclass(frozen=True)
class Column:
    name: str
    kind: str


@dataclass
class Relation:
    text: str
    columns: list[Column]
    rows: int  # at most


class QueryMaker:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.numbers = itertools.count()
        self.views: list[Relation] = []

    def statement(self) -> tuple[str, bool]:
        """A query, and whether its rows have an order."""
        definitions = []
        while self.chance(0.2):
            view, name = self.query(1, [], 300), self.name("w")
            definitions.append(f"{name} AS ({view.text})")
            self.views.append(Relation(name, view.columns, view.rows))
        query = self.query(self.rng.choice([1, 2, 2, 3]), [], MOST_PAIRS)
        if query.rows > 5000:
            query = self.checksum(query)
        text = f"WITH {', '.join(definitions)} {query.text}" if definitions else query.text
        return (f"{text} ORDER BY {self.order(query.columns)}", True) if self.chance(0.3) else (text, False)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self.numbers)}"

    def order(self, columns: list[Column]) -> str:
        """By them all, so rows that tie cannot be told apart."""
        pick = self.rng.choice
        shuffled = self.rng.sample(columns, len(columns))
        return ", ".join(f"{each.name} {pick(['ASC', 'DESC'])} NULLS {pick(['FIRST', 'LAST'])}" for each in shuffled)

    def literal(self, kind: str) -> str:
        return {
            "int": f"({self.rng.randrange(-1, 9)})",
            "text": f"'{self.rng.choice(['', 'a', 'ash', 'elm', 'b'])}'",
            "decimal": f"{self.rng.randrange(0, 1500) / 100:.2f}",
            "date": f"DATE '2020-01-{self.rng.randrange(10, 30)}'",
        }[kind]

    def column(self, kind: str, scope: list[Column]) -> str:
        names = [each.name for each in scope if each.kind == kind]
        return self.rng.choice(names) if names else self.literal(kind)

    def value(self, kind: str, scope: list[Column]) -> str:
        column = self.column(kind, scope)
        if self.chance(0.7):
            return column
        other = self.column(kind, scope) if self.chance(0.5) else self.literal(kind)
        forms = [f"coalesce({column}, {other})", f"nullif({column}, {self.column(kind, scope)})"]
        forms.append(f"CASE WHEN {self.comparison(scope, scope)} THEN {column} ELSE {other} END")
        if kind == "int":
            forms += [f"({column} + {other})", f"({column} % 3)", f"length({self.column('text', scope)})"]
            forms.append(f"CASE WHEN {other} <> 0 THEN {column} % {other} END")
        if kind == "text":
            forms += [f"upper({column})", f"substring({column}, 1, 2)", f"({column} || {other})"]
        if kind == "decimal":
            forms += [f"({column} - {other})", f"abs({column})"]
        return self.rng.choice(forms)

    def comparison(self, left: list[Column], right: list[Column], operators: list[str] | None = None) -> str:
        kind = self.rng.choice(left).kind
        operator = self.rng.choice(operators or ["=", "<>", "<", "<=", ">", ">=", "IS NOT DISTINCT FROM"])
        other = self.value(kind, right) if left is not right or self.chance(0.3) else self.literal(kind)
        return f"({self.value(kind, left)} {operator} {other})"

    def predicate(self, scope: list[Column]) -> str:
        column = self.rng.choice(scope)
        match self.rng.randrange(10):
            case 0 | 1:
                return f"({self.predicate(scope)} {self.rng.choice(['AND', 'OR', 'OR'])} {self.predicate(scope)})"
            case 2:
                return f"(NOT {self.predicate(scope)})"
            case 3:
                return f"({column.name} IS {self.rng.choice(['', 'NOT ', 'NOT '])}NULL)"
            case 4:
                return f"({column.name} IN ({', '.join(self.literal(column.kind) for _ in range(3))}))"
            case 5 if column.kind == "text":
                return f"({column.name} LIKE '{self.rng.choice(['a%', '%h%', '_l%', '%1'])}')"
        return self.comparison(scope, scope)

    def link(self, left: list[Column], right: list[Column]) -> str:
        """Mostly equalities, as between the sides of a join."""
        terms = [self.comparison(left, right, ["="] if self.chance(0.8) else None)]
        while self.chance(0.3):
            terms.append(self.comparison(left, right) if self.chance(0.5) else self.predicate(left + right))
        return " AND ".join(terms)

    def aggregation(self, kind: str, scope: list[Column], plain: bool = False) -> str:
        function = self.rng.choice(
            ["min", "max"] + {"int": ["sum", "count", "count"], "decimal": ["sum"]}.get(kind, [])
        )
        argument = self.value(self.rng.choice(scope).kind if function == "count" else kind, scope)
        if function == "count" and self.chance(0.4):
            argument = "*"
        elif not plain and self.chance(0.25):
            argument = f"DISTINCT {argument}"
        condition = f" FILTER (WHERE {self.predicate(scope)})" if not plain and self.chance(0.1) else ""
        return f"{function}({argument}){condition}"

    def window(self, kind: str, scope: list[Column]) -> str:
        partition = f"PARTITION BY {self.rng.choice(scope).name} " if self.chance(0.7) else ""
        partial = f"{partition}ORDER BY {self.order([self.rng.choice(scope)])}"
        total = f"{partition}ORDER BY {self.order(scope)}"
        forms = [f"{self.aggregation(kind, scope, True)} OVER ({over})" for over in (partition, partial)]
        forms.append(f"{self.aggregation(kind, scope, True)} OVER ({total} ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING)")
        forms.append(f"{self.rng.choice(['lag', 'lead'])}({self.column(kind, scope)}) OVER ({total})")
        if kind == "int":
            forms += [f"rank() OVER ({partial})", f"dense_rank() OVER ({partial})", f"row_number() OVER ({total})"]
        return self.rng.choice(forms)

    def subquery_test(self, depth: int, scope: list[Column], most_rows: int) -> str:
        outer = scope if self.chance(0.7) else []
        kind = self.rng.choice(scope).kind
        match self.rng.randrange(3):
            case 0:
                return f"{self.rng.choice(['', 'NOT '])}EXISTS ({self.query(depth, outer, most_rows).text})"
            case 1:
                query = self.query(depth, outer, most_rows, [kind])
                return f"{self.value(kind, scope)} {self.rng.choice(['', 'NOT '])}IN ({query.text})"
        operator = self.rng.choice(["=", "<", ">="])
        return f"{self.value(kind, scope)} {operator} {self.scalar(kind, depth, outer, most_rows)}"

    def scalar(self, kind: str, depth: int, outer: list[Column], most_rows: int) -> str:
        source = self.source(depth, outer, most_rows)
        where = f" WHERE {self.link(source.columns, outer)}" if outer else ""
        if self.chance(0.2):
            column = Column(self.name("c"), kind)
            selected = f"{self.column(kind, source.columns)} AS {column.name}"
            return f"(SELECT {selected} FROM {source.text}{where} ORDER BY {self.order([column])} LIMIT 1)"
        having = f" HAVING count(*) {self.rng.choice(['<', '>'])} 2" if self.chance(0.15) else ""
        return f"(SELECT {self.aggregation(kind, source.columns)} FROM {source.text}{where}{having})"

    def aliased(self, relation: Relation) -> Relation:
        alias = self.name("t")
        columns = [Column(f"{alias}.{each.name}", each.kind) for each in relation.columns]
        return Relation(f"{relation.text} {alias}", columns, relation.rows)

    def table(self, depth: int, outer: list[Column], most_rows: int) -> Relation:
        if depth > 0 and self.chance(0.4):
            query = self.query(depth - 1, outer if self.chance(0.4) else [], most_rows)
            limit = f" ORDER BY {self.order(query.columns)} LIMIT 9 OFFSET {self.rng.choice([0, 0, 2])}"
            text = f"({query.text}{limit if self.chance(0.2) else ''})"
            return self.aliased(Relation(text, query.columns, query.rows))
        columns = [Column(*each) for each in TABLE_COLUMNS.items()]
        tables = [Relation(name, columns, rows) for name, rows in TABLE_ROWS.items()] + self.views * 3
        fitting = [each for each in tables if each.rows <= max(most_rows, TABLE_ROWS["tiny"])]
        return self.aliased(self.rng.choices(fitting, [1 if 0 < each.rows < 1000 else 0.15 for each in fitting])[0])

    def source(self, depth: int, outer: list[Column], most_rows: int) -> Relation:
        left = self.table(depth, outer, most_rows)
        # Spark lets no side that may be padded read an outer column.
        kinds = ["INNER"] * 4 + ["LEFT", "LEFT", "SEMI", "ANTI", "LATERAL"] + ([] if outer else ["RIGHT", "FULL"])
        if not outer and left.rows > 1000 and "k" in (each.name.split(".")[1] for each in left.columns):
            right = self.aliased(Relation("large", [Column(*each) for each in TABLE_COLUMNS.items()], left.rows))
            join = f"{self.rng.choice(['INNER', 'LEFT', 'RIGHT', 'FULL'])} JOIN {right.text}"
            on = f"{left.columns[1].name} = {right.columns[0].name}"
            left = Relation(f"{left.text} {join} ON {on}", left.columns + right.columns, 2 * left.rows)
        while left.rows * TABLE_ROWS["tiny"] <= most_rows and self.chance(0.5):
            kind = self.rng.choice(kinds)
            room = most_rows // max(left.rows, 1)
            if kind == "LATERAL":
                query = self.query(max(depth - 1, 0), left.columns, room)
                right = self.aliased(Relation(f"LATERAL ({query.text})", query.columns, query.rows))
                kind, on = self.rng.choice(["INNER", "LEFT"]), "true"
            else:
                right = self.table(depth, outer if kind == "INNER" else [], room)
                on = self.link(left.columns, right.columns)
            text = f"{left.text} {kind} JOIN {right.text} ON {on}"
            if kind in ("SEMI", "ANTI"):
                left = Relation(text, left.columns, left.rows)
            else:
                left = Relation(text, left.columns + right.columns, max(left.rows, 1) * max(right.rows, 1))
        return left

    def query(self, depth: int, outer: list[Column], most_rows: int, kinds: list[str] | None = None) -> Relation:
        kinds = kinds or self.rng.choices(KINDS, k=self.rng.randint(1, 4))
        if depth > 0 and self.chance(0.15):
            left, right = (self.query(depth - 1, outer, most_rows // 2, kinds) for _ in range(2))
            operation = self.rng.choice(["UNION", "UNION", "INTERSECT", "EXCEPT"]) + self.rng.choice(["", " ALL"])
            return Relation(f"({left.text}) {operation} ({right.text})", left.columns, left.rows + right.rows)

        source = self.source(depth, outer, most_rows)
        scope, room = source.columns, most_rows // max(source.rows, 1)
        nests = depth > 0 and room >= TABLE_ROWS["tiny"]
        terms = [self.link(scope, outer)] if outer and self.chance(0.85) else []
        while self.chance(0.35):
            terms.append(self.predicate(scope))
        while nests and self.chance(0.35):
            test = self.subquery_test(depth - 1, scope, room)
            terms.append(f"({test} OR {self.predicate(scope)})" if self.chance(0.25) else test)
        rest = f"FROM {source.text}" + (f" WHERE {' AND '.join(terms)}" if terms else "")

        shape = self.rng.random()
        if shape < 0.3:
            keys = [self.column(kind, scope) if self.chance(0.5) else "" for kind in kinds]
            keys = [key if key.startswith("t") else "" for key in keys]
            values = [key or self.aggregation(kind, scope) for key, kind in zip(keys, kinds, strict=True)]
            if grouping := ", ".join(dict.fromkeys(filter(None, keys))):
                # Over no rows, Spark has no grand total and DuckDB has one.
                sets = not outer and self.chance(0.15)
                rest += f" GROUP BY CUBE({grouping}) HAVING count(*) > 0" if sets else f" GROUP BY {grouping}"
                rest += " HAVING count(*) > 1" if not sets and self.chance(0.2) else ""
        elif shape < 0.42:
            # Rows that tie in the window's order are alike in all that is selected.
            scope = self.rng.sample(scope, min(len(scope), 4))
            values = [self.value(kind, scope) for kind in kinds[1:]]
            values.insert(0, self.window(kinds[0], scope))
        else:
            values = [
                self.scalar(kind, depth - 1, scope, room)
                if nests and self.chance(0.12)
                else self.value(kind, scope + (outer if self.chance(0.1) else []))
                for kind in kinds
            ]
        columns = [Column(self.name("c"), kind) for kind in kinds]
        selected = ", ".join(f"{value} AS {column.name}" for value, column in zip(values, columns, strict=True))
        return Relation(f"SELECT {'DISTINCT ' if self.chance(0.1) else ''}{selected} {rest}", columns, source.rows)

    def checksum(self, query: Relation) -> Relation:
        """One row that depends on all of a large result."""
        values = ["count(*)"]
        for column in query.columns:
            functions = [
                "count({})",
                "count(DISTINCT {})",
                "sum({})" if column.kind in ("int", "decimal") else "max({})",
            ]
            values += [function.format(column.name) for function in functions]
        columns = [Column(self.name("c"), "int") for _ in values]
        selected = ", ".join(f"{value} AS {column.name}" for value, column in zip(values, columns, strict=True))
        return Relation(f"SELECT {selected} FROM ({query.text}) {self.name('t')}", columns, 1)
