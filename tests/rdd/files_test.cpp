#include <hdf5.h>

#include <filesystem>

#include "support/jobs.hpp"

namespace sluice::test {
namespace {

std::ptrdiff_t entries_in(const TempFolder& folder) {
  return std::distance(std::filesystem::directory_iterator(folder.path()), {});
}

TEST_CASE("text comes back as it was written, and is replaced only if asked") {
  const TempFolder folder;
  const std::string path = folder.path() / "out";
  const auto compression = GENERATE(Compression::none, Compression::gzip, Compression::zstd);
  const auto rows = context().range(0, 3, Partitions{12}).map([](std::int64_t i) {
    return std::pair(i, 0.1 * static_cast<double>(i));
  });
  rows.save_as_text_file(path, {.compression = compression});
  const std::vector<std::string> expected{"0\t0", "1\t0.1", "2\t0.2"};
  CHECK(context().text_file(path).collect() == expected);

  CHECK_THROWS_AS(rows.keys().save_as_text_file(path), FileError);
  const auto failing =
      rows.keys().map([](std::int64_t i) { return std::array<int, 2>{}.at(static_cast<std::size_t>(i)); });
  CHECK_THROWS_AS(failing.save_as_text_file(path, {.if_exists = IfExists::replace}), JobError);
  CHECK(context().text_file(path).collect() == expected);

  context()
      .text_file(path)
      .map([](const std::string& line) { return line.size(); })
      .save_as_text_file(path, {.if_exists = IfExists::replace});
  CHECK(context().text_file(path).collect() == std::vector<std::string>{"3", "5", "5"});
  CHECK(entries_in(folder) == 1);
}

TEST_CASE("every line is read once, however the file is cut") {
  const TempFolder folder;
  const std::vector<std::string> lines{"first", "", std::string(100'000, 'x'), "last"};
  const std::string path = folder.write("in.txt",
                                        "\xEF\xBB\xBF"
                                        "first\r\n\r\n" +
                                            lines[2] + "\nlast");
  for (const int partitions : {1, 3, 50}) CHECK((context().text_file(path, Partitions{partitions}).collect() == lines));
  CHECK_THROWS_AS(context().text_file(path + ".missing"), FileError);
}

TEST_CASE("an input that has changed since it was opened is an error") {
  const TempFolder folder;
  const auto lines = context().text_file(folder.write("in.txt", "a\n"));
  CHECK(lines.count() == 1);
  folder.write("in.txt", "a\nb\n");
  CHECK_THROWS_WITH(lines.count(), ContainsSubstring("in.txt") && ContainsSubstring("changed"));
}

TEST_CASE("records are written to one file, in order") {
  const TempFolder folder;
  const std::string path = folder.path() / "out.bin";
  const auto rows = context().range(0, 50'000, Partitions{7});
  rows.sort_by([](std::int64_t i) { return -i; })
      .map([](std::int64_t i) { return 49'999 - i; })
      .save_as_binary_file(path);
  CHECK(std::filesystem::file_size(path) == 400'000);
  CHECK((context().binary_records<std::int64_t>(path, Partitions{3}).collect() == numbers(0, 50'000)));
  rows.filter([](std::int64_t i) { return i < 5; }).save_as_binary_file(path, IfExists::replace);
  CHECK(context().binary_records<std::int64_t>(path).collect() == numbers(0, 5));
  CHECK_THROWS_AS((context().binary_records<std::array<char, 7>>(path)), FileError);
}

TEST_CASE("an HDF5 dataset is read as arrays or vectors") {
  const TempFolder folder;
  const std::string path = folder.path() / "in.h5";
  const std::array<hsize_t, 2> shape{1000, 3};
  const hid_t file = H5Fcreate(path.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
  const hid_t space = H5Screate_simple(2, shape.data(), nullptr);
  const hid_t set = H5Dcreate2(file, "x", H5T_STD_I32BE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  REQUIRE(H5Dwrite(set, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers(0, 3000).data()) >= 0);
  H5Dclose(set);
  H5Sclose(space);
  H5Fclose(file);

  CHECK((context().hdf5<Numbers>(path, "x", Partitions{4}).flat_map([](const Numbers& row) { return row; }).collect() ==
         numbers(0, 3000)));
  CHECK(context().hdf5<std::array<double, 3>>(path, "x").max() == std::array<double, 3>{2997, 2998, 2999});
  CHECK_THROWS_WITH(context().hdf5<double>(path, "x"), ContainsSubstring("is 3 x int32"));
}

}  // namespace
}  // namespace sluice::test
