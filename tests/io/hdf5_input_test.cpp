#include "sluice/io/hdf5_input.hpp"

#include <atomic>
#include <cmath>
#include <future>
#include <nlohmann/json.hpp>
#include <numeric>

#include "io/helpers.hpp"
#include "sluice/base/error.hpp"
#include "sluice/io/hdf5_library.hpp"

namespace sluice::test {
namespace {
using io::Hdf5Handle;
using io::Number;
using Doubles = std::vector<double>;

struct Layout {
  std::vector<hsize_t> shape;
  std::vector<hsize_t> chunk = {};
  hid_t type = H5T_IEEE_F64LE;
  H5Z_filter_t filter = H5Z_FILTER_NONE;
};

/// Writes the dataset /group/values, and returns the file's path. Chunks are compressed.
std::string write_dataset(const TempFolder& folder, const Layout& layout, const Doubles& values) {
  const std::string path = folder.path() / "data.h5";
  const auto rank = static_cast<int>(layout.shape.size());
  const Hdf5Handle file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
  const Hdf5Handle group(H5Gcreate2(file.id(), "group", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  const Hdf5Handle space(H5Screate_simple(rank, layout.shape.data(), nullptr));
  const Hdf5Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  if (!layout.chunk.empty()) {
    H5Pset_chunk(creation.id(), rank, layout.chunk.data());
    H5Pset_deflate(creation.id(), 1);
  }
  if (layout.filter != H5Z_FILTER_NONE) H5Pset_filter(creation.id(), layout.filter, 0, 0, nullptr);
  const Hdf5Handle dataset(
      H5Dcreate2(group.id(), "values", layout.type, space.id(), H5P_DEFAULT, creation.id(), H5P_DEFAULT));
  REQUIRE(dataset.is_valid());
  if (!values.empty()) {
    REQUIRE(H5Dwrite(dataset.id(), H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()) >= 0);
  }
  return path;
}

Doubles counting(std::size_t count) {
  Doubles values(count);
  std::iota(values.begin(), values.end(), 0.0);
  return values;
}

template <class T>
void append_split(const io::Hdf5Split& split, Number wanted, Doubles& values) {
  io::read_hdf5(split, wanted, [&](std::span<const std::byte> piece) {
    if (piece.size() % (split.row_width * sizeof(T)) != 0) throw std::logic_error("a piece ends inside a row");
    const std::span numbers(reinterpret_cast<const T*>(piece.data()), piece.size() / sizeof(T));
    values.insert(values.end(), numbers.begin(), numbers.end());
  });
}

template <class T = double>
Doubles values_of(const std::string& path, Number wanted = Number::f64, std::size_t splits = 1,
                  const std::string& dataset = "/group/values") {
  Doubles values;
  for (const auto& split : io::plan_hdf5_splits(path, dataset, wanted, {.exactly = splits})) {
    append_split<T>(split, wanted, values);
  }
  return values;
}

TEST_CASE("HDF5 rows come in order for any shape, chunking, byte order and number of splits") {
  const TempFolder folder;
  const std::vector<Layout> layouts{{{}},
                                    {{0, 3}},
                                    {{4, 0}},
                                    {{100'000}},
                                    {{1000}, {1}, H5T_STD_I16BE},
                                    {{3, 70'000}, {2, 9000}, H5T_IEEE_F32BE},
                                    {{1001, 7, 11}, {64, 3, 5}, H5T_STD_U32LE},
                                    {{50'000, 3}, {50'000, 1}, H5T_STD_I64BE}};
  for (const Layout& layout : layouts) {
    const Doubles expected = counting(std::reduce(layout.shape.begin(), layout.shape.end(), 1U, std::multiplies{}));
    const std::string path = write_dataset(folder, layout, expected);
    CAPTURE(layout.shape);
    CHECK((values_of(path) == expected));
    CHECK((values_of<std::int32_t>(path, Number::i32, 5) == expected));
  }
}

TEST_CASE("HDF5 splits follow chunk edges") {
  const TempFolder folder;
  const std::string path = write_dataset(folder, {{1'000'000, 4}, {300'000, 2}}, {});
  std::vector<std::uint64_t> ends;
  for (const auto& split : io::plan_hdf5_splits(path, "group/values", Number::f64, {})) {
    CHECK(split.row_width == 4);
    ends.push_back(split.end_row);
  }
  CHECK(ends == std::vector<std::uint64_t>{300'000, 600'000, 900'000, 1'000'000});
  CHECK(io::plan_hdf5_splits(path, "group/values", Number::f64, {.exactly = 9}).size() == 9);
}

TEST_CASE("each HDF5 chunk is decoded once, and a missing filter is named") {
  static std::atomic<int> decoded;
  decoded = 0;
  H5Z_class2_t counter{};
  counter.version = H5Z_CLASS_T_VERS;
  counter.id = H5Z_FILTER_RESERVED;
  counter.encoder_present = counter.decoder_present = 1;
  counter.name = "counter";
  counter.filter = [](unsigned flags, std::size_t, const unsigned*, std::size_t bytes, std::size_t*, void**) {
    if ((flags & H5Z_FLAG_REVERSE) != 0) ++decoded;
    return bytes;
  };
  REQUIRE(H5Zregister(&counter) >= 0);

  const TempFolder folder;
  // A band of these chunks is larger than HDF5's chunk cache.
  const Layout layout{{400'000, 6}, {200'000, 1}, H5T_IEEE_F64LE, counter.id};
  const std::string path = write_dataset(folder, layout, Doubles(2'400'000, 1.0));
  for (const auto& split : io::plan_hdf5_splits(path, "/group/values", Number::f64, {})) {
    CHECK(io::read_hdf5(split, Number::f64, [](auto) {}) == 200'000 * 6 * sizeof(double));
  }
  CHECK(decoded == 12);

  REQUIRE(H5Zunregister(counter.id) >= 0);
  CHECK(mentions(error_of([&] { return values_of(path); }), "filter 256 ('counter')"));
}

TEST_CASE("an HDF5 value that the wanted type cannot hold is an error naming its row") {
  const TempFolder folder;
  Doubles values(200'000, 7);
  values[150'001] = 2.5;
  const std::string path = write_dataset(folder, {{100'000, 2}, {}, H5T_IEEE_F64BE}, values);
  CHECK((values_of<float>(path, Number::f32) == values));
  CHECK(mentions(error_of([&] { return values_of<std::int64_t>(path, Number::i64, 3); }),
                 "row 75000 holds 2.5, which int64 cannot represent; read it as float64"));
}

TEST_CASE("HDF5 mistakes get one clear line") {
  const TempFolder folder;
  const std::string path = write_dataset(folder, {{5000}}, counting(5000));
  const auto error_for = [](const std::string& file, const char* dataset) {
    const std::string error = error_of([&] { return values_of(file, Number::f64, 1, dataset); });
    CHECK(!mentions(error, "\n"));
    return error;
  };
  CHECK(mentions(error_for(path, "/grope/values"), "no such dataset; it holds /group/values"));
  CHECK(mentions(error_for(path, ""), "no such dataset; it holds /group/values"));
  CHECK(mentions(error_for(path, "/group"), "is a group; it holds /group/values"));
  CHECK(mentions(error_for(folder.write("cut.h5", content_of(path).substr(0, 9000)), "x"), "truncated"));
  CHECK(mentions(error_for(folder.write("text.h5", "a,b\n1,2\n"), "x"), "not an HDF5 file"));
  CHECK(mentions(error_for(folder.write("empty.h5", ""), "x"), "not an HDF5 file"));
  CHECK(mentions(error_for(folder.path(), "x"), "it is a folder"));
  CHECK(mentions(error_for(write_dataset(folder, {{2}, {}, H5T_C_S1}, {}), "/group/values"), "each value is string"));
}

TEST_CASE("an HDF5 file that changes after planning is an error") {
  const TempFolder folder;
  const auto splits = io::plan_hdf5_splits(write_dataset(folder, {{9}}, counting(9)), "/group/values", Number::f64, {});
  write_dataset(folder, {{900}}, counting(900));
  CHECK(mentions(error_of([&] { return io::read_hdf5(splits.front(), Number::f64, [](auto) {}); }), "changed"));
}

TEST_CASE("other threads can read HDF5 while a consumer runs") {
  const TempFolder folder;
  const Doubles expected = counting(20'000);
  const std::string path = write_dataset(folder, {{20'000}, {100}}, expected);
  std::vector<Doubles> results;
  io::read_hdf5(io::plan_hdf5_splits(path, "/group/values", Number::f64, {}).front(), Number::f64, [&](auto) {
    std::vector<std::future<Doubles>> readers(4);
    for (auto& reader : readers)
      reader = std::async(std::launch::async, [&] { return values_of(path, Number::f64, 9); });
    for (auto& reader : readers) results.push_back(reader.get());
  });
  CHECK((results == std::vector<Doubles>(4, expected)));
}

void check_against_h5py(const std::string& path, const nlohmann::json& dataset) {
  const auto name = dataset["path"].get<std::string>();
  const nlohmann::json& column = dataset["columns"][0];
  const auto type = column["type"].get<std::string>();
  CAPTURE(path, name, type);
  const auto read = [&] { return values_of(path, Number::f64, 3, name); };
  const bool is_numeric = dataset["columns"].size() == 1 && column["name"] == name.substr(name.rfind('/') + 1) &&
                          (type.starts_with("int") || type.starts_with("uint") || type.starts_with("float") ||
                           type.starts_with("enum") || type == "bool");
  if (!is_numeric) {
    const std::string error = error_of(read);
    CHECK((mentions(error, "cannot be read as") || mentions(error, "and the array asked for has")));
    return;
  }
  const Doubles values = read();
  std::size_t count = 1;
  for (const auto& extent : dataset["shape"]) count *= extent.get<std::size_t>();
  CHECK(values.size() == count);
  if (type == "bool") return;  // these have no sum on record
  double sum = 0;
  for (const double value : values) sum += std::isfinite(value) ? value : 0;
  const auto expected = column.at(column.contains("finite_sum") ? "finite_sum" : "sum").get<double>();
  CHECK(std::abs(sum - expected) <= 1e-9 * std::abs(expected));
  CHECK(std::ranges::count_if(values, [](double value) { return std::isnan(value); }) == column.value("nan_count", 0));
}

TEST_CASE("real HDF5 files read as h5py reads them") {
  const auto folder = shared_data("hdf5");
  if (!folder) return;
  for (const io::InputFile& sidecar : listed(*folder / "*.expected.json")) {
    const auto expected = nlohmann::json::parse(content_of(sidecar.path));
    for (const auto& dataset : expected["datasets"]) {
      check_against_h5py(*folder / expected["file"].get<std::string>(), dataset);
    }
  }
}

}  // namespace
}  // namespace sluice::test
