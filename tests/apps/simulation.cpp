// An MPI application whose ranks, but for the first, analyse their cells with Sluice at each step.
#include <fmt/format.h>
#include <mpi.h>

#include <numeric>
#include <sluice/sluice.hpp>

namespace {

void analyse(sluice::Context& context, const sluice::LocalArray<long>& cells) {
  const auto all = context.from_ranks(cells);
  const auto lies_in_place = [](sluice::Gang& /*gang*/, auto& rows, auto emit) {
    for (const auto span : rows.spans()) emit(span.data() + span.size() == rows.spans().front().data() + rows.size());
  };
  fmt::print("{} cells, sum {}, last {}, {} remainders, {} arrays\n", all.count(), all.sum(),
             all.coalesce(sluice::Partitions{1}).collect().back(),
             all.map([](long cell) { return cell % 7; }).distinct().count(),
             all.barrier(sluice::Members::per_rank).map_partitions<int>(lies_in_place).sum());
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm analysts = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank > 0 ? 0 : MPI_UNDEFINED, rank, &analysts);

  std::vector<long> cells(100 * static_cast<std::size_t>(rank));
  int failures = 0;
  for (int step = 0; step < 3; ++step) {
    std::iota(cells.begin(), cells.end(), 1000 * rank + step);
    if (rank > 0) {
      const sluice::LocalArray lent("cells", cells);
      failures += sluice::run(analysts, [&](sluice::Context& context) {
        if (step == 1) throw std::runtime_error("this step's analysis fails");
        analyse(context, lent);
      });
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Allreduce(MPI_IN_PLACE, &failures, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
  return failures;
}
