#include "sluice/io/hdf5_virtual.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string.hpp>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <memory>

#include "sluice/base/units.hpp"
#include "sluice/io/hdf5_file.hpp"
#include "sluice/io/hdf5_type.hpp"

namespace sluice::io {
namespace {
namespace fs = std::filesystem;

constexpr int kDeepestNesting = 16;

/// Looks where HDF5 does, in its order.
fs::path locate(const fs::path& named, const fs::path& holder) {
  if (named == ".") return holder;
  if (named.is_absolute() && fs::exists(named)) return named;
  std::vector<std::string> folders;
  if (const char* prefixes = std::getenv("HDF5_VDS_PREFIX"))
    boost::split(folders,
                 boost::replace_all_copy(std::string(prefixes), "${ORIGIN}", holder.parent_path().native() + '/'),
                 boost::is_any_of(":"));
  folders.insert(folders.end(), {holder.parent_path(), ".", fs::canonical(holder).parent_path()});
  for (const std::string& folder : folders)
    if (fs::path path = folder / (named.is_absolute() ? named.filename() : named); fs::exists(path)) return path;
  throw Hdf5Error(fmt::format("it is virtual, and its part {} is missing", named.native()));
}

/// How many numbered parts a mapping with no end has within the dataset as it now is.
std::uint64_t blocks_in(hid_t mapped, hid_t dataset) {
  const Extents shape = extents_of(Hdf5Handle(hdf5_checked(H5Dget_space(dataset))).id());
  std::vector<hsize_t> start(shape.size()), step(shape.size()), count(shape.size()), block(shape.size());
  hdf5_checked(H5Sget_regular_hyperslab(mapped, start.data(), step.data(), count.data(), block.data()));
  const auto axis = static_cast<std::size_t>(std::ranges::find(count, H5S_UNLIMITED) - count.begin());
  return axis == shape.size() || shape[axis] <= start[axis]
             ? 0
             : ceil_div<std::uint64_t>(shape[axis] - start[axis], step[axis]);
}

/// Whether a part has all that its mapping takes from it. HDF5 would read fill values for the rest.
bool is_large_enough(hid_t creation, std::size_t mapping, hid_t mapped, hid_t part) {
  const hssize_t needed = H5Sget_select_npoints(mapped);  // negative if it has no end
  if (needed <= 0) return true;
  const Extents shape = extents_of(Hdf5Handle(hdf5_checked(H5Dget_space(part))).id());
  if (std::cmp_less(product(shape), needed)) return false;
  const Hdf5Handle taken(hdf5_checked(H5Pget_virtual_srcspace(creation, mapping)));
  if (H5Sget_select_type(taken.id()) != H5S_SEL_HYPERSLABS) return true;
  std::vector<hsize_t> first(extents_of(taken.id()).size()), last(first.size());
  hdf5_checked(H5Sget_select_bounds(taken.id(), first.data(), last.data()));
  return std::ranges::equal(last, shape, std::less());
}

/// Whether every value of type `part` is one of type `whole`. HDF5 would clamp, round or cut the others in silence.
bool converts_exactly(hid_t part, hid_t whole) {
  if (hdf5_checked(H5Tequal(part, whole)) > 0) return true;
  const H5T_class_t from = H5Tget_class(part);
  const H5T_class_t to = H5Tget_class(whole);
  const auto is_signed = [](hid_t type) { return H5Tget_class(type) == H5T_FLOAT || H5Tget_sign(type) == H5T_SGN_2; };
  const auto digits = [&](hid_t type) {
    if (H5Tget_class(type) == H5T_INTEGER) return H5Tget_precision(type) - (is_signed(type) ? 1 : 0);
    std::size_t mantissa = 0;
    hdf5_checked(H5Tget_fields(type, nullptr, nullptr, nullptr, nullptr, &mantissa));
    return mantissa + 1;
  };
  if ((from == H5T_INTEGER && (to == H5T_INTEGER || to == H5T_FLOAT)) || (from == H5T_FLOAT && to == H5T_FLOAT))
    return digits(part) <= digits(whole) && (is_signed(whole) || !is_signed(part));
  if (from != to) return false;
  if (from == H5T_STRING) return H5Tis_variable_str(whole) > 0 || H5Tget_size(part) <= H5Tget_size(whole);
  if (from != H5T_COMPOUND) {
    const auto element = [](hid_t type) { return Hdf5Handle(hdf5_checked(H5Tget_super(type))); };
    return (from == H5T_ARRAY || from == H5T_VLEN) && converts_exactly(element(part).id(), element(whole).id());
  }
  for (unsigned member = 0; std::cmp_less(member, H5Tget_nmembers(whole)); ++member) {
    const std::unique_ptr<char, herr_t (*)(void*)> name(H5Tget_member_name(whole, member), H5free_memory);
    const int own = H5Tget_member_index(part, name.get());
    const auto type_of = [](hid_t type, unsigned index) {
      return Hdf5Handle(hdf5_checked(H5Tget_member_type(type, index)));
    };
    if (own < 0 || !converts_exactly(type_of(part, static_cast<unsigned>(own)).id(), type_of(whole, member).id()))
      return false;
  }
  return true;
}

void check_type(hid_t part, hid_t dataset, const fs::path& path) {
  const Hdf5Handle own(hdf5_checked(H5Dget_type(part)));
  const Hdf5Handle declared(hdf5_checked(H5Dget_type(dataset)));
  if (converts_exactly(own.id(), declared.id())) return;
  throw Hdf5Error(fmt::format(
      "it is virtual and of {}, which cannot hold every {} of its part {}; read the parts themselves",
      ReadableType(declared.id()).layout.describe(), ReadableType(own.id()).layout.describe(), path.native()));
}

/// The raw files that a dataset with external storage keeps its values in. HDF5 would read zeros past their ends.
void add_raw_files(hid_t dataset, hid_t creation, std::vector<InputFile>& files) {
  const auto count = static_cast<unsigned>(hdf5_checked(H5Pget_external_count(creation)));
  if (count == 0) return;
  const Hdf5Handle access(hdf5_checked(H5Dget_access_plist(dataset)));
  const fs::path folder =
      hdf5_text([&](char* text, std::size_t size) { return H5Pget_efile_prefix(access.id(), text, size); });
  std::uint64_t left = product(extents_of(Hdf5Handle(hdf5_checked(H5Dget_space(dataset))).id())) *
                       H5Tget_size(Hdf5Handle(hdf5_checked(H5Dget_type(dataset))).id());
  for (unsigned i = 0; i < count && left > 0; ++i) {
    std::array<char, PATH_MAX> name{};
    off_t offset = 0;
    hsize_t room = 0;
    hdf5_checked(H5Pget_external(creation, i, name.size() - 1, name.data(), &offset, &room));
    const fs::path path = fs::absolute(folder / name.data());
    const std::uint64_t bytes = std::min<std::uint64_t>(left, room);
    if (!fs::exists(path) || files.emplace_back(describe_file(path)).size < static_cast<std::uint64_t>(offset) + bytes)
      throw Hdf5Error(fmt::format("its values are kept in {}, which is missing or truncated", path.native()));
    left -= bytes;
  }
}

void add_files(hid_t dataset, int depth, std::vector<InputFile>& files) {
  if (depth > kDeepestNesting)
    throw Hdf5Error(fmt::format("it is virtual, and its parts are nested more than {} deep", kDeepestNesting));
  const fs::path holder = file_of(dataset);
  files.push_back(describe_file(holder));
  const Hdf5Handle creation(hdf5_checked(H5Dget_create_plist(dataset)));
  add_raw_files(dataset, creation.id(), files);
  std::size_t parts = 0;
  if (H5Pget_layout(creation.id()) == H5D_VIRTUAL) hdf5_checked(H5Pget_virtual_count(creation.id(), &parts));
  for (std::size_t i = 0; i < parts; ++i) {
    const auto text_of = [&](auto get) {
      return hdf5_text([&](char* text, std::size_t size) { return get(creation.id(), i, text, size); });
    };
    const std::string file_pattern = text_of(H5Pget_virtual_filename);
    const std::string name_pattern = text_of(H5Pget_virtual_dsetname);
    const Hdf5Handle mapped(hdf5_checked(H5Pget_virtual_vspace(creation.id(), i)));
    const bool numbered = boost::erase_all_copy(file_pattern + name_pattern, "%%").contains("%b");
    for (std::uint64_t block = 0; block < (numbered ? blocks_in(mapped.id(), dataset) : 1); ++block) {
      const auto expand = [block](const std::string& pattern) {
        std::string name;
        bool escaped = false;  // "%b" is the block's number, and "%%" a percent sign
        for (const char c : pattern) {
          if (escaped && c == 'b') {
            name += std::to_string(block);
          } else if (escaped || c != '%') {
            name += c;
          }
          escaped = !escaped && c == '%';
        }
        return name;
      };
      const fs::path path = locate(expand(file_pattern), holder);
      const Hdf5Handle part = open_hdf5_dataset(open_hdf5_file(path), path, expand(name_pattern));
      if (!numbered && !is_large_enough(creation.id(), i, mapped.id(), part.id()))
        throw Hdf5Error(
            fmt::format("it is virtual, and its part {} has fewer values than it is meant to", path.native()));
      check_type(part.id(), dataset, path);
      add_files(part.id(), depth + 1, files);
    }
  }
}

}  // namespace

std::vector<InputFile> files_behind(hid_t dataset) {
  std::vector<InputFile> files;
  add_files(dataset, 0, files);
  return files;
}

}  // namespace sluice::io
