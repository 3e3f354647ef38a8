#include "sluice/rdd/ops/lines.hpp"

#include "sluice/io/subprocess.hpp"

namespace sluice::rdd {
namespace {

struct Pipe {
  using Row = std::string;
  std::vector<std::string> arguments;
  void operator()(Call& call, Sink<Row> sink) const {
    Batcher<Row> out(call, sink);
    io::Subprocess child(
        {arguments, {{"SLUICE_PARTITION", std::to_string(call.partition())}}},
        [&out](std::span<const std::string_view> lines) {
          for (const std::string_view line : lines) out.emplace(line);
        },
        [&call] { call.task().check_cancelled(); });
    read<std::string_view>(call, [&child](std::span<const std::string_view> chunks) {
      for (const std::string_view chunk : chunks) child.write(chunk);
    });
    child.finish();
    out.flush();
  }
};

}  // namespace

DatasetPtr pipe(const DatasetPtr& lines, const std::vector<std::string>& arguments) {
  if (arguments.empty()) throw UsageError("pipe needs a program to run");
  return derive(lines, "pipe", recipe<Pipe>(arguments));
}

}  // namespace sluice::rdd
