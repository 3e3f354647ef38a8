// Programs that read what h5py wrote, and write what it is to read.
#include <fmt/format.h>

#include <cmath>
#include <complex>
#include <fstream>
#include <sluice/base/clock.hpp>
#include <sluice/base/resources.hpp>

#include "support/scenario.hpp"

namespace sluice::test {
namespace {

using Numbers = std::vector<std::int64_t>;

void require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error("WRONG ANSWER: " + what);
}

// The compounds of the public files, some in part and in another order.
struct Parts {
  float real, img;
};
struct Person {
  std::string surname, firstName;
  std::uint8_t gender;
  std::array<double, 3> vector;
};
struct Nested {
  Parts firstNumber, secondNumber;
};
struct Gaps {
  static constexpr std::array stored_names{"float", "compound"};
  struct Inner {
    static constexpr std::array stored_names{"char", "double"};
    std::int8_t small;
    double large;
  };
  float single;
  Inner inner;
};
struct Names {
  std::vector<std::string> name;
};
struct Ragged {
  Numbers one, two;
};
struct Indexed {
  std::string index;
};
struct Embedding {
  std::vector<double> X_umap;
  std::array<float, 50> X_pca;
};
struct Loadings {
  std::vector<double> PCs;
};
template <class T>
struct Gene {
  static constexpr std::array stored_names{"CD19+ B"};
  T value;
};

/// Takes a list from the oracle and a file, to which it copies each dataset under the number of its line.
const Scenario kCopy("hdf5-copy", [](Context& context, const Arguments& arguments) {
  Hdf5File copies;
  std::ifstream list(arguments.at(0));
  int number = 0;
  for (std::string kind, path, name;
       std::getline(list, kind, '\t') && std::getline(list, path, '\t') && std::getline(list, name); ++number) {
    const auto copy_if = [&]<class T>(bool wanted, const T& /*sample*/) {
      if (wanted) copies.add(std::to_string(number), context.hdf5<T>(path, name, Partitions{3}), {.gzip = number % 2});
    };
    copy_if(kind == "numbers", std::vector<double>());
    copy_if(kind == "unsigned", std::vector<std::uint64_t>());
    copy_if(kind == "strings", std::vector<std::string>());
    copy_if(kind == "complex", std::array<std::complex<double>, 7>());
    copy_if(kind == "real", std::vector<Parts>());
    copy_if(kind == "firstName", Person());
    copy_if(kind == "firstNumber", Nested());
    copy_if(kind == "float", Gaps());
    copy_if(kind == "name", Names());
    copy_if(kind == "one", Ragged());
    copy_if(kind == "index", Indexed());
    copy_if(kind == "X_pca", Embedding());
    copy_if(kind == "PCs", Loadings());
    copy_if(kind.starts_with("CD4") && name.ends_with("names"), Gene<std::string>());
    copy_if(kind.starts_with("CD4") && name.ends_with("scores"), Gene<float>());
  }
  copies.save(arguments.at(1));
});

/// Takes a file, and "collective" or not.
const Scenario kWrite("hdf5-write", [](Context& context, const Arguments& arguments) {
  struct Record {
    bool odd;
    std::int64_t id;
    std::array<float, 3> position;
    std::complex<double> phase;
  };
  // The last partitions are empty.
  const auto ids = context.range(0, 70'000, Partitions{17}).filter([](std::int64_t id) { return id < 30'000; });
  const auto records = ids.map([](std::int64_t id) {
    const auto x = static_cast<float>(id);
    return Record{id % 2 == 1, id, {x, x + 1, x + 2}, {x, -x}};
  });
  const bool collective = arguments.at(1) == "collective";
  Hdf5File file;
  for (const int gzip : {0, 3}) {
    const std::string group = gzip > 0 ? "/gzip/" : "/plain/";
    const Hdf5Output output{.gzip = gzip, .collective = collective};
    file.add(group + "compound", records, {.gzip = gzip, .chunk_rows = 999, .collective = collective})
        .add(group + "columns", records, {.gzip = gzip, .as_group = true, .collective = collective})
        .add(group + "planes", context.range(0, 100).map([](std::int64_t id) { return Numbers(6, id); }),
             {.gzip = gzip, .row_shape = {2, 3}, .collective = collective})
        .add(group + "names", ids.map([](std::int64_t id) {
          return std::string("ééé").substr(0, 2 * static_cast<std::size_t>(id % 4));
        }),
             output)
        .add(group + "empty", context.parallelize(std::vector<std::array<int, 2>>()), output);
  }
  file.attribute("/", "title", "a test").attribute("/new/group", "names", std::vector<std::string>{"a", "bc"});
  file.attribute("/gzip/planes", "matrix", std::array<std::array<int, 2>, 2>{{{1, 2}, {3, 4}}})
      .save(arguments.at(0), IfExists::replace);
  require(context.hdf5<Record>(arguments.at(0), "/gzip/columns")
                  .map([](const Record& record) { return record.id; })
                  .sum() == 449'985'000,
          "a group's records");
  require(hdf5_attribute<std::vector<std::string>>(arguments.at(0), "/new/group", "names").back() == "bc",
          "an attribute");
});

const Scenario kFailingWrite("hdf5-failing-write", [](Context& context, const Arguments& arguments) {
  const auto rows = context.range(0, 1000).repartition(Partitions{4}).map([](std::int64_t row) {
    return row < 999 ? row : throw std::runtime_error("bad row");
  });
  rows.save_as_hdf5(arguments.at(0), "/rows", {}, IfExists::replace);
});

void check_selections(Context& context, const std::string& name, Random& random) {
  constexpr std::array<std::int64_t, 3> kShape{23, 10, 17};
  std::vector<AxisRange> select;
  std::array<Numbers, 3> chosen;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto [start, end, step] =
        select.emplace_back(AxisRange{random.below(5), 6 + random.below(20), 1 + random.below(3)});
    for (std::uint64_t i = start; i < end && std::cmp_less(i, kShape[axis]); i += step)
      chosen[axis].push_back(static_cast<std::int64_t>(i));
  }
  const auto value_at = [&](std::int64_t x, std::int64_t y, std::int64_t z) {
    return (x * kShape[1] + y) * kShape[2] + z;
  };
  const Hdf5Input input{.select = select, .partitions = Partitions{1 + random.below(5)}};

  std::vector<std::pair<std::int64_t, Numbers>> rows;
  for (const std::int64_t x : chosen[0]) {
    Numbers& row = rows.emplace_back(x, Numbers()).second;
    for (const std::int64_t y : chosen[1])
      for (const std::int64_t z : chosen[2]) row.push_back(value_at(x, y, z));
  }
  require(context.hdf5_indexed<Numbers>("cube.h5", name, input).collect() == rows, "selected rows");

  const Hdf5Blocks cut{
      {1 + random.below(6), 1 + random.below(6), 1 + random.below(6)}, random.below(2), random.below(2) == 0};
  std::size_t covered = 0;
  for (const auto& block : context.hdf5_blocks<std::int64_t>("cube.h5", name, cut, input).collect()) {
    const BlockPlace& place = block.place;
    const auto index_of = [&](std::size_t axis, std::int64_t offset) {
      const Numbers& all = chosen[axis];
      const std::int64_t at = std::ranges::find(all, place.start[axis]) - all.begin() + offset;
      return all.at(static_cast<std::size_t>(cut.periodic ? (at + std::ssize(all)) % std::ssize(all) : at));
    };
    covered += static_cast<std::size_t>(place.shape[0] * place.shape[1] * place.shape[2]);
    require(std::cmp_equal(place.before[0], cut.periodic || place.start[0] > chosen[0][0] ? cut.halo : 0),
            "a halo's depth");
    for (std::int64_t x = -place.before[0]; x < place.shape[0] + place.after[0]; ++x)
      for (std::int64_t y = -place.before[1]; y < place.shape[1] + place.after[1]; ++y)
        for (std::int64_t z = -place.before[2]; z < place.shape[2] + place.after[2]; ++z)
          require(block(x, y, z) == value_at(index_of(0, x), index_of(1, y), index_of(2, z)), "a block's value");
  }
  require(covered == rows.size() * rows[0].second.size(), "the blocks cover the selection");
}

/// Reads the oracle's special files.
const Scenario kSpecial("hdf5-special", [](Context& context, const Arguments& /*arguments*/) {
  Random random(1);
  for (int round = 0; round < 40; ++round) check_selections(context, round % 2 == 0 ? "plain" : "chunked", random);

  const auto packed = context.netcdf<std::array<float, 2>>("sea.nc", "packed").collect();
  require(packed[0][0] == 105 && std::isnan(packed[0][1]) && packed[1][0] == 99, "a packed variable");
  require(context.netcdf<std::optional<double>>("sea.nc", "plain").collect() ==
              std::vector<std::optional<double>>{1.5, {}, {}},
          "missing values");
  require(std::isnan(context.netcdf<double>("sea.nc", "ids").collect().back()), "a mark that no double holds");
  require(context.netcdf<std::optional<double>>("sea.nc", "radiance").collect() ==
              std::vector<std::optional<double>>{20'000, {}},
          "unsigned values in a signed type");
  require(hdf5_attribute<std::string>("sea.nc", "packed", "units") == "K" &&
              !hdf5_attribute<std::optional<int>>("sea.nc", "/", "none"),
          "attributes");
  require(hdf5_datasets("sea.nc").at(1).type == "int16", "the list of datasets");

  const auto every_seventh =
      context.hdf5_indexed<int>("part.*.h5", "all", {.select = {{5, 290, 7}}, .partitions = Partitions{4}}).collect();
  require(every_seventh.size() == 41 &&
              std::ranges::all_of(every_seventh,
                                  [](const auto& row) { return row.first == row.second && row.first % 7 == 5; }),
          "rows of many files");
  struct Point {
    double x, y, z;
  };
  struct Record {
    int id;
    Point position;
    std::optional<float> mass;
  };
  const auto records = context.hdf5<Record>("part.*.h5", "some", {.skip_files_without = true}).collect();
  require(records.size() == 20 && records.back().id == 27 && records.back().position.z == 1 && !records.back().mass,
          "a group in some files");
});

/// Takes a pattern and a dataset or group. Prints the sum, the seconds and the most megabytes resident.
const Scenario kSum("hdf5-sum", [](Context& context, const Arguments& arguments) {
  struct Record {
    int id;
    std::array<double, 3> position;
  };
  if (arguments.at(1) == "uneven") context.hdf5<Record>(arguments.at(0), arguments.at(1)).count();
  const auto start = Clock::now();
  const double sum = context.hdf5<double>(arguments.at(0), arguments.at(1)).sum();
  fmt::print("{} {:.2f} {}\n", sum, seconds_since(start), peak_resident_bytes() / kMiB);
});

/// Takes a file, its megabytes and a gzip level.
const Scenario kFill("hdf5-fill", [](Context& context, const Arguments& arguments) {
  const auto values = context.range(0, std::stol(arguments.at(1)) << 17).map([](std::int64_t i) {
    return static_cast<double>(i % 1024);
  });
  values.save_as_hdf5(arguments.at(0), "values", {.gzip = std::stoi(arguments.at(2))});
});

}  // namespace
}  // namespace sluice::test
