// Hand-written OpenMP programs for the benchmark's workloads: what an expert gets with no framework.
// Usage: handwritten-peer FOLDER SCALE RUNS WORKLOAD...
#include <fcntl.h>
#include <omp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "handwritten_iterative.hpp"

namespace {

using Pair = std::pair<std::int64_t, std::int64_t>;

constexpr std::uint64_t kMixer = 0xD6E8FEB86659FD93ULL;
constexpr int kBuckets = 256;

class MappedFile {
 public:
  explicit MappedFile(const std::string& path) : size_(std::filesystem::file_size(path)) {
    const int descriptor = open(path.c_str(), O_RDONLY);
    data_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE | MAP_POPULATE, descriptor, 0);
    close(descriptor);
    if (data_ == MAP_FAILED) throw std::runtime_error("cannot read " + path);
  }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() { munmap(data_, size_); }

  [[nodiscard]] std::string_view bytes() const { return {static_cast<const char*>(data_), size_}; }

 private:
  std::size_t size_;
  void* data_ = nullptr;
};

// An open-addressing table probed a batch at a time, so that cache misses overlap. Words have under 16 bytes.
struct WordTable {
  struct Slot {
    std::uint64_t word[2];
    std::int64_t count;
  };
  std::vector<Slot> slots = std::vector<Slot>(1024);
  std::size_t used = 0;

  [[nodiscard]] std::size_t home(const Slot& s) const {
    return ((s.word[0] ^ s.word[1] * 0x9E3779B97F4A7C15ULL) * kMixer >> 32) & (slots.size() - 1);
  }

  void add(std::span<const Slot> batch) {
    while (2 * (used + batch.size()) > slots.size()) {
      const auto old = std::exchange(slots, std::vector<Slot>(2 * slots.size()));
      used = 0;
      for (const Slot& s : old)
        if (s.count != 0) add_one(s);
    }
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (i + 16 < batch.size()) __builtin_prefetch(&slots[home(batch[i + 16])]);
      add_one(batch[i]);
    }
  }

  void add_one(const Slot& s) {
    for (std::size_t at = home(s);; at = (at + 1) & (slots.size() - 1)) {
      if (slots[at].word[0] == s.word[0] && slots[at].word[1] == s.word[1]) {
        slots[at].count += s.count;
        return;
      }
      if (slots[at].count == 0) {
        slots[at] = s;
        ++used;
        return;
      }
    }
  }
};

std::int64_t wordcount(const std::string& folder) {
  const MappedFile file(folder + "/words.txt");
  const auto text = file.bytes();
  const int threads = omp_get_max_threads();
  std::vector<WordTable> tables(threads);
  const auto cut = [&](int t) -> std::size_t {
    if (t == 0) return 0;
    return t == threads ? text.size() : text.find('\n', text.size() / threads * t) + 1;
  };
#pragma omp parallel for
  for (int t = 0; t < threads; ++t) {
    WordTable table;
    std::vector<WordTable::Slot> batch;
    for (std::size_t i = cut(t), start = i, end = cut(t + 1); i < end; ++i) {
      if (text[i] > ' ') continue;
      std::memcpy(batch.emplace_back(WordTable::Slot{{}, 1}).word, &text[start], std::min<std::size_t>(15, i - start));
      start = i + 1;
      if (batch.size() == 1024) {
        table.add(batch);
        batch.clear();
      }
    }
    table.add(batch);
    tables[t] = std::move(table);
  }
  for (int t = 1; t < threads; ++t) {
    std::erase_if(tables[t].slots, [](const auto& s) { return s.count == 0; });
    tables[0].add(tables[t].slots);
  }
  return static_cast<std::int64_t>(tables[0].used);
}

// Scatters items 0..n into cache-sized buckets, indexed by bucket and then by thread.
template <class Make, class Bucket>
auto scatter(std::int64_t n, Make make, Bucket bucket) {
  using T = decltype(make(0));
  const int threads = omp_get_max_threads();
  std::vector<std::vector<std::vector<T>>> out(kBuckets, std::vector<std::vector<T>>(threads));
#pragma omp parallel for
  for (int t = 0; t < threads; ++t) {
    std::vector<std::vector<T>> mine(kBuckets);
    for (auto& b : mine) b.reserve(n / threads / 240);
    for (std::int64_t i = n * t / threads; i < n * (t + 1) / threads; ++i) {
      const T item = make(i);
      mine[bucket(item)].push_back(item);
    }
    for (int b = 0; b < kBuckets; ++b) out[b][t] = std::move(mine[b]);
  }
  return out;
}

auto scatter_pairs(double rows, double distinct_keys) {
  const auto keys = static_cast<std::int64_t>(distinct_keys);
  return scatter(
      static_cast<std::int64_t>(rows), [=](std::int64_t i) { return Pair{i * 2654435761LL % keys, i}; },
      [](Pair p) { return p.first * kMixer >> 56; });
}

std::int64_t sort(const std::string& folder) {
  const MappedFile file(folder + "/records.bin");
  const char* data = file.bytes().data();
  using Entry = std::pair<std::uint64_t, std::int64_t>;
  auto buckets = scatter(
      static_cast<std::int64_t>(file.bytes().size() / 100),
      [&](std::int64_t i) {
        std::uint64_t prefix = 0;
        std::memcpy(&prefix, data + 100 * i, 8);
        return Entry{std::byteswap(prefix), i};
      },
      [](Entry e) { return e.first >> 56; });
  std::int64_t ordered = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : ordered)
  for (auto& parts : buckets) {
    std::vector<Entry> all;
    for (auto& part : parts) all.insert(all.end(), part.begin(), part.end());
    std::sort(all.begin(), all.end(), [&](Entry a, Entry b) {
      return a.first != b.first ? a.first < b.first : std::memcmp(data + 100 * a.second, data + 100 * b.second, 10) < 0;
    });
    std::vector<char> out(100 * all.size());
    for (std::size_t i = 0; i < all.size(); ++i) std::memcpy(&out[100 * i], data + 100 * all[i].second, 100);
    for (std::size_t i = 0; i < all.size(); ++i)
      ordered += i == 0 || std::memcmp(&out[100 * i - 100], &out[100 * i], 10) <= 0;
  }
  return ordered;
}

std::int64_t reduce(double scale) {
  auto buckets = scatter_pairs(50e6 * scale, 5e6 * scale);
  std::int64_t largest = 0;
#pragma omp parallel for schedule(dynamic) reduction(max : largest)
  for (auto& parts : buckets) {
    boost::unordered_flat_map<std::int64_t, std::int64_t> sums;
    for (auto& part : parts)
      for (auto [k, v] : part) sums[k] += v;
    for (auto [k, v] : sums) largest = std::max(largest, v);
  }
  return largest;
}

std::int64_t join(double scale) {
  auto facts = scatter_pairs(20e6 * scale, 5e6 * scale);
  auto dimensions = scatter_pairs(5e6 * scale, 5e6 * scale);
  std::int64_t total = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : total)
  for (int b = 0; b < kBuckets; ++b) {
    boost::unordered_flat_map<std::int64_t, std::int64_t> table;
    for (auto& part : dimensions[b]) table.insert(part.begin(), part.end());
    for (auto& part : facts[b])
      for (auto [k, v] : part)
        if (auto hit = table.find(k); hit != table.end()) total += v ^ hit->second;
  }
  return total;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 5) {
    std::fputs("Usage: handwritten-peer FOLDER SCALE RUNS WORKLOAD...\n", stderr);
    return 2;
  }
  const std::string folder = argv[1];
  const double scale = std::stod(argv[2]);
  const std::map<std::string, std::function<std::int64_t()>> workloads{{"wordcount", [&] { return wordcount(folder); }},
                                                                       {"sort", [&] { return sort(folder); }},
                                                                       {"reduce", [&] { return reduce(scale); }},
                                                                       {"join", [&] { return join(scale); }}};
  for (const char* name : std::span(argv + 4, argv + argc)) {
    const auto iterative = workloads.contains(name) ? nullptr : prepare_iterative(name, folder);
    for (int run = 0; run < std::stoi(argv[3]); ++run) {
      const double start = omp_get_wtime();
      const std::string result = iterative ? std::to_string(iterative()) : std::to_string(workloads.at(name)());
      std::printf("{\"engine\": \"handwritten\", \"workload\": \"%s\", \"seconds\": %.6f, \"result\": %s}\n", name,
                  omp_get_wtime() - start, result.c_str());
    }
  }
}
