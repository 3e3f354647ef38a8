#include "sluice/connect/python/definition.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "sluice/connect/client_session.hpp"
#include "sluice/rdd/context.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect::python {
namespace {

/// Each rank's copy has a pool of its own, which ends when the variable is destroyed.
struct PoolOfRank {
  std::shared_ptr<WorkerPool> pool = std::make_shared<WorkerPool>();
};

struct SentFile {
  std::string name;
  std::shared_ptr<const std::string> content;
};

}  // namespace
}  // namespace sluice::connect::python

template <>
struct sluice::Codec<sluice::connect::python::PoolOfRank> {
  static void encode(serial::Writer& /*writer*/, const connect::python::PoolOfRank& /*pool*/) {}
  static void decode(serial::Reader& /*reader*/, connect::python::PoolOfRank& /*pool*/) {}
};

template <>
struct sluice::Codec<sluice::connect::python::SentFile> {
  static void encode(serial::Writer& writer, const connect::python::SentFile& file) {
    serial::encode(writer, file.name);
    serial::encode(writer, *file.content);
  }
  static void decode(serial::Reader& reader, connect::python::SentFile& file) {
    file.name = serial::decode<std::string>(reader);
    file.content = std::make_shared<const std::string>(serial::decode<std::string>(reader));
  }
};

namespace sluice::connect::python {
namespace {

constexpr std::string_view kBatchRowsKey = "spark.sql.execution.arrow.maxRecordsPerBatch";
constexpr std::array kConversionKeys{"spark.sql.execution.pandas.convertToArrowArraySafely",
                                     "spark.sql.execution.pyspark.binaryAsBytes",
                                     "spark.sql.execution.pythonUDF.pandas.intToDecimalCoercionEnabled"};

/// What the ranks hold for a session.
class SessionVariables {
 public:
  SessionVariables() = default;
  SessionVariables(const SessionVariables&) = delete;
  SessionVariables& operator=(const SessionVariables&) = delete;
  ~SessionVariables() {
    try {
      if (pool_) context_->destroy(*pool_);
      for (const Broadcast<SentFile> file : files_) context_->destroy(file);
    } catch (...) {
      // The ranks are stopping, and free them anyway.
    }
  }

  void add_to(Definition& definition, ClientSession& session) {
    context_ = &session.sql->context();
    if (!pool_) pool_ = context_->broadcast(PoolOfRank());
    definition.pool = pool_->id();
    for (const auto& [name, content] : session.artifacts) {
      if (!name.starts_with("pyfiles/") && !name.starts_with("files/") && !name.starts_with("archives/")) continue;
      auto sent =
          std::ranges::find_if(files_, [&](auto file) { return file->name == name && file->content == content; });
      if (sent == files_.end()) sent = files_.insert(sent, context_->broadcast(SentFile{name, content}));
      definition.files.push_back(sent->id());
    }
  }

 private:
  Context* context_ = nullptr;
  std::optional<Broadcast<PoolOfRank>> pool_;
  std::vector<Broadcast<SentFile>> files_;
};

std::size_t batch_rows_of(const sql::Config& config) {
  const std::string text = config.find(std::string(kBatchRowsKey)).value_or("10000");
  std::int64_t rows = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), rows);
  if (error != std::errc() || end != text.data() + text.size())
    sql::fail("INVALID_CONF_VALUE.TYPE_MISMATCH", fmt::format("{} must be a number, not \"{}\"", kBatchRowsKey, text));
  return rows > 0 ? static_cast<std::size_t>(rows) : SIZE_MAX;
}

std::string unsupported_kind(std::int64_t type) {
  switch (type) {
    case 208:
      return "applyInPandasWithState";
    case 211:
    case 212:
      return "transformWithStateInPandas";
    case 213:
    case 214:
      return "transformWithState";
    case 300:
    case 301:
    case 302:
      return "Python table functions";
    default:
      return fmt::format("a Python function of evaluation type {} in this place", type);
  }
}

}  // namespace

Definition Definition::of(ClientSession& session, Message udf) {
  Definition definition;
  definition.type = static_cast<EvalType>(udf.integer("eval_type"));
  definition.pickled = udf.text("command");
  definition.python_version = udf.text("python_ver");
  for (const char* key : kConversionKeys)
    if (const auto value = session.sql->config.find(key)) definition.settings.emplace(key, sql::lower_case(*value));
  definition.batch_rows = batch_rows_of(session.sql->config);
  definition.take_variables_of(session);
  return definition;
}

void Definition::take_variables_of(ClientSession& session) {
  files.clear();
  session.part<SessionVariables>().add_to(*this, session);
}

WorkerPool& Definition::workers() const {
  try {
    return *Broadcast<PoolOfRank>(pool)->pool;
  } catch (const UsageError&) {
    throw UsageError("a Python function was called after the session that defined it had ended");
  }
}

std::vector<SessionFile> Definition::session_files() const {
  std::vector<SessionFile> found;
  for (const std::uint64_t id : files) {
    const SentFile& file = *Broadcast<SentFile>(id);
    found.push_back({id, file.name, *file.content});
  }
  return found;
}

Message python_udf_of(Message function, std::initializer_list<EvalType> types) {
  if (function.which("function") != "python_udf")
    sql::refuse(fmt::format("Java and Scala functions, such as `{}`", function.text("function_name")));
  const Message udf = function["python_udf"];
  if (!std::ranges::contains(types, static_cast<EvalType>(udf.integer("eval_type"))))
    sql::refuse(unsupported_kind(udf.integer("eval_type")));
  return udf;
}

}  // namespace sluice::connect::python
