#include "sluice/connect/server/paging.hpp"

#include <algorithm>
#include <numeric>

#include "sluice/rdd/ops/collect.hpp"
#include "sluice/rdd/shuffle.hpp"
#include "sluice/scheduler/driver.hpp"
#include "sluice/sql/columns/codec.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/planner/collect.hpp"

namespace sluice::connect {
namespace {

constexpr std::uint64_t kMostFetchedBytes = 512 << 20;
constexpr std::uint64_t kMostPageBytes = 4 << 20;
constexpr PartitionId kLeastWave = 64;
constexpr PartitionId kPageBuckets = 4096;

/// Its number within its partition, and its rows as sql::unpack_batches() takes them.
using Page = std::pair<std::uint64_t, SharedBytes>;

/// Gives a partition's rows, or no bytes at all if they are over `most`.
struct FetchIfSmall {
  using Row = SharedBytes;

  void operator()(rdd::Call& call, rdd::Sink<Row> sink) const {
    struct TooLarge {};
    serial::Writer writer;
    std::uint64_t rows = 0;
    try {
      rdd::read<sql::Batch>(call, [&](std::span<const sql::Batch> batches) {
        for (const sql::Batch& batch : batches) {
          if (batch.rows > 0) serial::encode(writer, batch);
          rows += batch.rows;
          if (writer.size() > most) throw TooLarge();
        }
      });
    } catch (const TooLarge&) {
      return sink.one(SharedBytes());
    }
    sink.one(rdd::finish_packing(writer, rows));
  }

  std::uint64_t most;
};

/// Has no rows for a partition that is not `chosen`.
struct CutIntoPages {
  using Row = Page;

  void operator()(rdd::Call& call, rdd::Sink<Row> sink) const {
    if (!std::ranges::binary_search(chosen, call.partition())) return;
    serial::Writer writer;
    std::uint64_t rows = 0;
    std::uint64_t pages = 0;
    const auto turn_page = [&] {
      sink.one(Page(pages++, rdd::finish_packing(writer, std::exchange(rows, 0))));
      writer = serial::Writer();
    };
    rdd::read<sql::Batch>(call, [&](std::span<const sql::Batch> batches) {
      for (const sql::Batch& batch : batches) {
        in_slices(batch, page_bytes, [&](const sql::Batch& slice, std::size_t /*bytes*/) {
          serial::encode(writer, slice);
          rows += slice.rows;
          if (writer.size() >= page_bytes) turn_page();
        });
      }
    });
    if (rows > 0) turn_page();
  }

  std::vector<PartitionId> chosen;
  std::uint64_t page_bytes;
};

/// Each chosen partition has `buckets` of its own, and deals its pages round them.
struct DealPages {
  using Row = rdd::Frame;

  void operator()(rdd::Call& call, rdd::Sink<Row> sink) const {
    const auto place = static_cast<PartitionId>(std::ranges::lower_bound(chosen, call.partition()) - chosen.begin());
    rdd::scatter<Page>(call, static_cast<PartitionId>(chosen.size()) * buckets, sink, [&](const Page& page) {
      return place * buckets + static_cast<PartitionId>(page.first % buckets);
    });
  }

  std::vector<PartitionId> chosen;
  PartitionId buckets;
};

/// Gives the page that a bucket was dealt in one round.
struct FetchPage {
  using Row = SharedBytes;

  void operator()(rdd::Call& call, rdd::Sink<Row> sink) const {
    rdd::Decoder<Page> decoder;
    for (const rdd::Lane& lane : rdd::lanes_of(call)) {
      decoder.read(lane, [&](std::span<const Page> pages) {
        for (const Page& page : pages)
          if (page.first / buckets == round) sink.one(page.second);
      });
    }
  }

  PartitionId buckets;
  std::uint64_t round;
};

class Fetcher {
 public:
  Fetcher(const rdd::DatasetPtr& batches, sql::BatchSink sink)
      : batches_(batches),
        sink_(sink),
        driver_(scheduler::driver_of(*batches)),
        slots_(std::ranges::fold_left(driver_->slots(), PartitionId{0}, std::plus())),
        allowance_(std::min(kMostFetchedBytes, driver_->options().max_result_size / 2)),
        page_bytes_(std::clamp<std::uint64_t>(allowance_ / 16, 1, kMostPageBytes)) {}

  void fetch_all() {
    bool all_were_large = false;
    for (PartitionId first = 0, count = 0; first < batches_->partitions; first += count) {
      count = std::min(std::max(kLeastWave, 4 * slots_), batches_->partitions - first);
      // After a wave of large ones, a glance finds those that are nearly empty, and wastes little on the others.
      const std::uint64_t share = allowance_ / count / (all_were_large ? 16 : 1);
      std::vector<SharedBytes> results =
          run(rdd::derive(batches_, "collect", rdd::recipe<FetchIfSmall>(share), {.internal = true}), first, count);
      all_were_large = std::ranges::all_of(results, is_large);
      for (PartitionId next = 0; next < count;) next = deliver_from(next, first, results);
    }
  }

 private:
  static bool is_large(const SharedBytes& result) { return result.size() == 0; }

  /// Delivers some of a wave's results, and returns the index of the next.
  PartitionId deliver_from(PartitionId next, PartitionId first, std::vector<SharedBytes>& results) {
    if (!is_large(results[next])) {
      deliver(results[next]);
      return next + 1;
    }
    // A stage has a task for every partition, chosen or not, so there should not be very many stages.
    const std::size_t most_chosen = std::max(slots_, batches_->partitions / 64);
    std::vector<PartitionId> chosen;
    PartitionId end = next;
    for (; end < results.size() && chosen.size() < most_chosen; ++end)
      if (is_large(results[end])) chosen.push_back(first + end);

    const auto buckets = std::max<PartitionId>(64, kPageBuckets / static_cast<PartitionId>(chosen.size()));
    const rdd::DatasetPtr pages =
        rdd::derive(batches_, "collect", rdd::recipe<CutIntoPages>(chosen, page_bytes_), {.internal = true});
    const rdd::DatasetPtr lanes =
        rdd::gather(rdd::derive(pages, "collect", rdd::recipe<DealPages>(chosen, buckets), {.internal = true}),
                    static_cast<PartitionId>(chosen.size()) * buckets, 1);
    sink_({});
    const std::vector<std::uint64_t> dealt = driver_->shuffled_rows(*lanes);
    const unsigned rollbacks = rdd::rollbacks_of(lanes);
    for (PartitionId bucket = 0; next < end; ++next) {
      if (!is_large(results[next])) {
        deliver(results[next]);
        continue;
      }
      const std::uint64_t total = std::reduce(dealt.begin() + bucket, dealt.begin() + bucket + buckets);
      for (std::uint64_t page = 0; page < total;) {
        const auto offset = static_cast<PartitionId>(page % buckets);
        const std::uint64_t at_once = std::clamp<std::uint64_t>(allowance_ / page_bytes_ / 4, 1, 16);
        const auto count = static_cast<PartitionId>(std::min({at_once, total - page, std::uint64_t{buckets - offset}}));
        const auto action = rdd::after_shuffle({lanes}, "collect", rdd::recipe<FetchPage>(buckets, page / buckets), {});
        std::vector<SharedBytes> fetched = run(action, bucket + offset, count);
        if (rdd::rollbacks_of(lanes) != rollbacks) rdd::refuse_changed_rows();
        for (SharedBytes& result : fetched) deliver(result);
        page += count;
      }
      bucket += buckets;
    }
    return end;
  }

  std::vector<SharedBytes> run(const rdd::DatasetPtr& action, PartitionId first, PartitionId count) {
    sink_({});
    std::vector<SharedBytes> results = rdd::run_action(action, first, count);
    const unsigned rollbacks = rdd::rollbacks_of(batches_);
    if (rollbacks_.value_or(rollbacks) != rollbacks) rdd::refuse_changed_rows();
    rollbacks_ = rollbacks;
    return results;
  }

  void deliver(SharedBytes& result) {
    for (const sql::Batch& batch : sql::unpack_batches({std::exchange(result, {})})) sink_(batch);
  }

  const rdd::DatasetPtr& batches_;
  sql::BatchSink sink_;
  const std::shared_ptr<scheduler::Driver> driver_;
  const PartitionId slots_;
  const std::uint64_t allowance_;
  const std::uint64_t page_bytes_;
  std::optional<unsigned> rollbacks_;
};

}  // namespace

void fetch_rows(const scheduler::DatasetPtr& batches, sql::BatchSink sink) { Fetcher(batches, sink).fetch_all(); }

void in_slices(const sql::Batch& batch, std::size_t bytes, FunctionRef<void(const sql::Batch&, std::size_t)> sink) {
  if (batch.rows == 0) return;
  const std::size_t size = sql::bytes_of(batch);
  if (size <= bytes || batch.rows == 1) return sink(batch, size);
  const std::size_t half = batch.rows / 2;
  in_slices(sql::slice(batch, 0, half), bytes, sink);
  in_slices(sql::slice(batch, half, batch.rows - half), bytes, sink);
}

}  // namespace sluice::connect
