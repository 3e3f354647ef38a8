// Functions that read and write one JSON or CSV record, with the options of those formats, and input_file_name.
#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/functions/argument_checks.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/functions/row_kernel.hpp"
#include "sluice/sql/parser/parser.hpp"
#include "sluice/sql/sources/csv/csv_values.hpp"
#include "sluice/sql/sources/file_scan.hpp"
#include "sluice/sql/sources/json/json_values.hpp"
#include "sluice/sql/sources/spark_types.hpp"
#include "sluice/sql/sources/table_folder.hpp"
#include "sluice/sql/sources/text/text_files.hpp"
#include "sluice/sql/types/error.hpp"
#include "sluice/sql/types/number_text.hpp"

namespace sluice::sql {
namespace {

/// Names and values in turn, from the argument at `index` if there is one.
Value options_at(const CallSite& site, std::size_t index) {
  if (index >= site.args.size()) return Value::of_list({});
  const ExprPtr& map = site.args[index];
  if (!map->type.is(TypeId::map) || !is_foldable(map))
    fail("INVALID_OPTIONS.NON_MAP_FUNCTION", fmt::format("The options of {} must be a constant map().", site.name));
  const Value entries = evaluate_constant(map, site.environment);
  if (entries.is_null() || entries.list().empty()) return Value::of_list({});
  if (map->type != Type::map(TypeId::string, TypeId::string)) {
    fail("INVALID_OPTIONS.NON_STRING_TYPE",
         fmt::format("The options of {} must be strings, and are {}.", site.name, map->type.sql()));
  }
  return Value::of_list(entries.list());
}

/// Unlike CSV files, the functions keep Spark's default for `escape`.
SourceOptions options_of(const Value& entries) {
  SourceOptions options;
  options.set("escape", "\\");
  for (std::size_t i = 0; i < entries.list().size(); i += 2)
    if (!entries.list()[i + 1].is_null()) options.set(entries.list()[i].text(), entries.list()[i + 1].text());
  return options;
}

void require_string(CallSite& site) {
  if (!site.args[0]->type.is(TypeId::string) && !site.args[0]->type.is(TypeId::null))
    fail_argument_type(site, 0, "STRING");
  coerce_argument(site, 0, TypeId::string);
}

Type schema_argument(const CallSite& site) {
  const ExprPtr& schema = site.args[1];
  const bool is_text = schema->type.is(TypeId::string) && is_foldable(schema);
  const Value text = is_text ? evaluate_constant(schema, site.environment) : Value();
  if (text.is_null())
    fail("INVALID_SCHEMA.NON_STRING_LITERAL", fmt::format("The schema of {} must be a constant string.", site.name));
  if (site.name == "from_json" && is_spark_json(text.text())) return nullable_throughout(from_spark_json(text.text()));
  try {
    return nullable_throughout(parse_type_or_schema(text.text()));
  } catch (const SqlError& error) {
    // Of a list of columns, Spark reports its failure to read it as one type.
    const std::string_view source = text.text();
    const bool is_list = source.find(' ') < source.find_first_of("<(");
    fail(is_list ? "PARSE_SYNTAX_ERROR" : error.error_class(),
         fmt::format("In the schema {}: {}", excerpt(text.text()), error.message()));
  }
}

ExprPtr parsing_call(CallSite& site, const Type& type) {
  Value options = options_at(site, 2);
  const BadRecords bad_records(options_of(options), ParseMode::permissive);
  if (bad_records.mode == ParseMode::drop_malformed)
    fail("PARSE_MODE_UNSUPPORTED", fmt::format("The `mode` of {} is PERMISSIVE or FAILFAST.", site.name));
  if (type.is(TypeId::structure)) (void)bad_records.column_in(type.fields());
  require_string(site);
  return make_call(site.name, type, {site.args[0]}, true, std::move(options));
}

/// What a record that was read as `value` comes to, given the `fault` that it has, if any.
Value settle(Value value, const Type& type, const BadRecords& bad_records, std::string_view text,
             const std::string& fault) {
  if (fault.empty()) return value;
  if (bad_records.mode == ParseMode::fail_fast)
    fail("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", fmt::format("In {}, {}", excerpt(text), fault));
  if (!type.is(TypeId::structure)) return value;
  Value::List fields = value.is_null() ? Value::List(type.fields().size()) : value.list();
  if (const auto corrupt = bad_records.column_in(type.fields())) fields[*corrupt] = Value::of_text(std::string(text));
  return Value::of_list(std::move(fields));
}

class FromJson {
 public:
  FromJson(Type type, const SourceOptions& options, const Environment& environment)
      : type_(std::move(type)),
        bad_records_(options, ParseMode::permissive),
        parser_(options),
        converter_(options, environment, Spelling::spark) {}

  Value read(std::string_view text) {
    if (trim_blanks(text).empty()) return {};
    const JsonNode* const root = parser_.parse_first(text);
    if (root == nullptr || root->kind == JsonNode::Kind::null)
      return settle({}, type_, bad_records_, text, fmt::format("the text {}.", root ? "is null" : parser_.fault()));
    const bool is_lone_element =
        type_.is(TypeId::array) && type_.child().is(TypeId::structure) && root->kind == JsonNode::Kind::object;
    Value value =
        is_lone_element ? Value::of_list({converter_.convert(*root, type_.child())}) : converter_.convert(*root, type_);
    return settle(std::move(value), type_, bad_records_, text, converter_.take_fault());
  }

 private:
  Type type_;
  BadRecords bad_records_;
  JsonParser parser_;
  JsonConverter converter_;
};

class FromCsv {
 public:
  FromCsv(Type type, const SourceOptions& options, const Environment& environment)
      : type_(std::move(type)),
        bad_records_(options, ParseMode::permissive),
        corrupt_(bad_records_.column_in(type_.fields())),
        dialect_(options),
        tokens_(dialect_),
        parser_(options, environment, Spelling::spark) {}

  Value read(std::string_view text) {
    tokens_.tokenize_one(text);
    const CsvRecord record = tokens_.records().empty() ? CsvRecord{} : tokens_.records().front();
    Vector owner;
    TextHeap heap(owner);
    Value::List values(type_.fields().size());
    std::string fault;
    std::size_t column = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (i == corrupt_) continue;
      const std::string_view field = tokens_.value(record, column, heap);
      ++column;
      if (field.data() == nullptr) continue;
      const Type& type = type_.child(i);
      std::optional<Value> value =
          type.physical() == Physical::text ? Value::of_text(std::string(field)) : parser_.parse(field, type);
      if (value)
        values[i] = std::move(*value);
      else
        fault = fmt::format("{} is no {}.", excerpt(field), type.sql());
    }
    if (record.fields != column) fault = fmt::format("there are {} fields, not {}.", record.fields, column);
    return settle(Value::of_list(std::move(values)), type_, bad_records_, text, fault);
  }

 private:
  Type type_;
  BadRecords bad_records_;
  std::optional<std::size_t> corrupt_;
  CsvDialect dialect_;
  CsvTokenizer tokens_;
  ValueParser parser_;
};

template <class From>
Evaluator compile_reading(const Expr& call, const Compiler& compiler) {
  const auto from = std::make_shared<From>(call.type, options_of(call.value), compiler.environment());
  return compiler.apply(call, [from, type = call.type](Arguments args, std::size_t rows) {
    VectorBuilder out(type, rows);
    for (std::size_t row = 0; row < rows; ++row)
      args[0]->is_null(row) ? out.add_null() : out.add_value(from->read(args[0]->at<Text>(row).view()));
    return out.finish();
  });
}

/// `format` appends a row that is not null.
Evaluator compile_writing(const Expr& call, const Compiler& compiler,
                          std::function<void(std::string&, const Vector&, std::size_t)> format) {
  return compiler.apply(call, [format = std::move(format)](Arguments args, std::size_t rows) -> VectorPtr {
    const NewVector out = strict_result(TypeId::string, args, rows);
    TextHeap heap(*out);
    std::string text;
    for (std::size_t row = 0; row < rows; ++row) {
      if (args[0]->is_null(row)) continue;
      text.clear();
      format(text, *args[0], row);
      out->values<Text>()[row] = heap.add(text);
    }
    return out;
  });
}

ExprPtr bind_from_json(CallSite& site) {
  const Type type = schema_argument(site);
  ExprPtr call = parsing_call(site, type);
  if (!type.is_nested()) fail_mismatch(site, "INVALID_JSON_SCHEMA", "the schema must be a struct, an array or a map");
  if (!has_only_string_keys(type))
    fail_mismatch(site, "INVALID_JSON_MAP_KEY_TYPE", "the keys of a map must be strings");
  return call;
}

ExprPtr bind_from_csv(CallSite& site) {
  const Type type = schema_argument(site);
  if (!type.is(TypeId::structure)) fail("INVALID_SCHEMA.NON_STRUCT_TYPE", "The schema of from_csv must be a struct.");
  for (const Field& field : type.fields())
    if (field.type.is_nested()) fail("UNSUPPORTED_DATATYPE", fmt::format("CSV cannot hold {}.", field.type.sql()));
  return parsing_call(site, type);
}

ExprPtr bind_to_json(CallSite& site) {
  Value options = options_at(site, 1);
  if (!site.args[0]->type.is_nested())
    fail_mismatch(site, "INVALID_JSON_SCHEMA", "it takes a struct, an array or a map");
  return make_call(site.name, TypeId::string, {site.args[0]}, true, std::move(options));
}

ExprPtr bind_to_csv(CallSite& site) {
  Value options = options_at(site, 1);
  if (!site.args[0]->type.is(TypeId::structure)) fail_mismatch(site, "UNSUPPORTED_INPUT_TYPE", "it takes a struct");
  for (const Field& field : site.args[0]->type.fields())
    if (field.type.is(TypeId::binary)) refuse("to_csv of a BINARY field");
  return make_call(site.name, TypeId::string, {site.args[0]}, true, std::move(options));
}

std::string example_argument(CallSite& site) {
  if (!site.args[0]->type.is(TypeId::null)) require_string(site);
  return fold_present_argument(site, 0, TypeId::string).text();
}

ExprPtr bind_schema_of_json(CallSite& site) {
  const SourceOptions options = options_of(options_at(site, 1));
  const std::string text = example_argument(site);
  if (trim_blanks(text).empty()) return string_literal("STRING");
  JsonParser parser(options);
  const JsonNode* const root = parser.parse_first(text);
  if (root == nullptr)
    fail("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", fmt::format("{} {}.", excerpt(text), parser.fault()));
  JsonTypeGuess guess(options, site.environment, Spelling::spark);
  guess.add(*root);
  const Type empty = Type::structure({});
  return string_literal(guess.type().value_or(root->kind == JsonNode::Kind::array ? Type::array(empty) : empty).sql());
}

ExprPtr bind_schema_of_csv(CallSite& site) {
  const SourceOptions options = options_of(options_at(site, 1));
  const CsvDialect dialect(options);
  CsvTokenizer tokens(dialect);
  tokens.tokenize_one(example_argument(site));
  const ValueParser exact(options, site.environment, Spelling::exact);
  const ValueParser loose(options, site.environment, Spelling::spark);
  CsvColumns columns(tokens, exact);
  Schema fields(tokens.records().empty() ? 1 : tokens.records().front().fields, {"_c0", TypeId::string});
  for (std::size_t i = 0; i < fields.size() && !tokens.records().empty(); ++i) {
    const std::uint32_t record = 0;
    const std::span<const std::string_view> texts = columns.texts({&record, 1}, i);
    CsvTypeGuess guess;
    guess.add(texts, exact);
    fields[i] = {fmt::format("_c{}", i), guess.type(options.flag("preferDate", true))};
    // Unlike our inference from files, Spark's drops leading zeros.
    for (const TypeId number : {TypeId::float64, TypeId::int64, TypeId::int32})
      if (!fields[i].type.is(TypeId::decimal) && loose.parse(texts.front(), number)) fields[i].type = number;
  }
  return string_literal(Type::structure(std::move(fields)).sql());
}

Evaluator compile_input_file_name(const Expr& /*call*/, const Compiler& /*compiler*/) {
  return [](const Batch& batch) {
    const io::InputFile* const file = file_being_read();
    return make_constant(TypeId::string, Value::of_text(file == nullptr ? "" : "file://" + file->path), batch.rows);
  };
}

}  // namespace

void add_record_functions(Functions& functions) {
  functions.push_back({.name = "from_json",
                       .usage = "from_json(text, schema[, options])",
                       .summary = "Reads JSON as a struct, an array or a map. What does not fit is null.",
                       .least_args = 2,
                       .most_args = 3,
                       .bind = bind_from_json,
                       .compile = compile_reading<FromJson>,
                       .strict = true});
  functions.push_back({.name = "from_csv",
                       .usage = "from_csv(text, schema[, options])",
                       .summary = "Reads a CSV record as a struct. What does not fit is null.",
                       .least_args = 2,
                       .most_args = 3,
                       .bind = bind_from_csv,
                       .compile = compile_reading<FromCsv>,
                       .strict = true});
  const auto compile_to_json = [](const Expr& call, const Compiler& compiler) {
    JsonFormatter json(options_of(call.value), compiler.environment(), false);
    return compile_writing(call, compiler, [json](std::string& out, const Vector& vector, std::size_t row) mutable {
      json.format(out, vector, row);
    });
  };
  functions.push_back({.name = "to_json",
                       .usage = "to_json(value[, options])",
                       .summary = "Writes a struct, an array or a map as JSON.",
                       .least_args = 1,
                       .most_args = 2,
                       .bind = bind_to_json,
                       .compile = compile_to_json,
                       .strict = true});
  const auto compile_to_csv = [](const Expr& call, const Compiler& compiler) {
    CsvFormatter csv(options_of(call.value), compiler.environment(), false);
    return compile_writing(call, compiler, [csv](std::string& out, const Vector& vector, std::size_t row) mutable {
      csv.format(out, vector.children, vector.place(row));
    });
  };
  functions.push_back({.name = "to_csv",
                       .usage = "to_csv(struct[, options])",
                       .summary = "Writes a struct as a CSV record.",
                       .least_args = 1,
                       .most_args = 2,
                       .bind = bind_to_csv,
                       .compile = compile_to_csv,
                       .strict = true});
  functions.push_back({.name = "schema_of_json",
                       .usage = "schema_of_json(text[, options])",
                       .summary = "The type of a constant JSON text.",
                       .least_args = 1,
                       .most_args = 2,
                       .bind = bind_schema_of_json});
  functions.push_back({.name = "schema_of_csv",
                       .usage = "schema_of_csv(text[, options])",
                       .summary = "The type of a constant CSV record.",
                       .least_args = 1,
                       .most_args = 2,
                       .bind = bind_schema_of_csv});
  functions.push_back({.name = "input_file_name",
                       .usage = "input_file_name()",
                       .summary = "The file that a row is being read from, as file:///path; empty after a shuffle.",
                       .bind = [](CallSite& site) { return make_call(site.name, TypeId::string, {}); },
                       .compile = compile_input_file_name,
                       .deterministic = false,
                       .infallible = true});
}

}  // namespace sluice::sql
