// Follows a simulation's folder of HDF5 snapshots, and keeps a table of each one's centre and spread.
#include <fmt/format.h>

#include <filesystem>
#include <sluice/sql.hpp>

#include "../arguments.hpp"

namespace {

using sluice::sql::DataFrame;
using sluice::sql::expr;

DataFrame summarise(const DataFrame& particles) {
  return particles.group_by({"snapshot"})
      .agg({expr("count(*) AS particles"), expr("avg(x) AS x"), expr("avg(y) AS y"), expr("avg(z) AS z"),
            expr("sqrt(var_pop(x) + var_pop(y) + var_pop(z)) AS radius")});
}

}  // namespace

int main(int argc, char** argv) {
  return sluice::run(argc, argv, [&](sluice::Context& context) {
    std::string snapshots;
    std::string output;
    std::string group = "/PartType1";
    std::string last_file;
    CLI::App app("Follows a folder of Gadget or SWIFT snapshots, and adds each one's centre and radius to a table.",
                 "sluice-follow");
    app.add_option("SNAPSHOTS", snapshots, "A folder or a glob")->required();
    app.add_option("OUTPUT", output, "A folder for the table, in Parquet, and for the checkpoint")->required();
    app.add_option("--group", group, "Whose Coordinates to read (default: /PartType1)");
    app.add_option("--until", last_file, "Follow until this file exists (default: take what is there, and end)");
    app.footer(
        "Examples:\n"
        "  sluice-follow 'run/snap_*.hdf5' centres\n"
        "  sluice run -n 2 sluice-follow 'run/snap_*.hdf5' centres --until run/finished");
    if (const auto status = parse_arguments(app, argc, argv)) return *status;

    const sluice::sql::Session session(context);
    const auto query =
        session.read_stream()
            .schema("Coordinates ARRAY<DOUBLE>")
            .option("maxFilesPerTrigger", 16)
            .hdf5(snapshots, group)
            .select_expr({"substring_index(input_file_name(), '/', -1) AS snapshot", "Coordinates[0] AS x",
                          "Coordinates[1] AS y", "Coordinates[2] AS z"})
            .write_stream()
            .option("checkpointLocation", output + "/_checkpoint")
            .for_each_batch([&output](const DataFrame& particles, std::int64_t batch) {
              // A batch that was interrupted comes again, and then replaces what it wrote.
              summarise(particles).write().mode("overwrite").parquet(fmt::format("{}/batch={}", output, batch));
            })
            .start();

    while (!last_file.empty() && !std::filesystem::exists(last_file)) query.await_termination(std::chrono::seconds(1));
    query.process_all_available();
    return 0;
  });
}
