#include "sluice/io/hdf5_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>

#include "sluice/io/descriptor.hpp"

namespace sluice::io {
namespace {
constexpr std::size_t kMostDatasetsListed = 100;
constexpr std::size_t kCacheSlots = 521;

bool is_a(const Hdf5Handle& object, H5I_type_t type) { return object.is_valid() && H5Iget_type(object.id()) == type; }

/// The datasets under `group`, whose own path is `prefix`.
std::string describe_datasets(const Hdf5Handle& group, const std::string& prefix) {
  try {
    std::vector<std::string> names = datasets_under(group, kMostDatasetsListed + 1);
    if (names.empty()) return "it holds no datasets";
    const bool more = names.size() > kMostDatasetsListed;
    if (more) names.pop_back();
    for (std::string& name : names) name.insert(0, prefix.ends_with('/') ? prefix : prefix + '/');
    return fmt::format("it holds {}{}", fmt::join(names, ", "), more ? " and more" : "");
  } catch (const Hdf5Error& error) {
    return fmt::format("its datasets cannot be listed ({})", error.what());
  }
}

/// Where a soft or an external link leads, as the start of a sentence. Empty for any other.
std::string describe_link(const Hdf5Handle& file, const std::string& name) {
  H5L_info_t link{};
  if (H5Lget_info(file.id(), name.c_str(), &link, H5P_DEFAULT) < 0 || link.type == H5L_TYPE_HARD) return "";
  std::string value(link.u.val_size, '\0');
  if (H5Lget_val(file.id(), name.c_str(), value.data(), value.size(), H5P_DEFAULT) < 0) return "";
  if (link.type == H5L_TYPE_SOFT) return fmt::format("it is a link to '{}': ", value.c_str());
  const char* other_file = nullptr;
  const char* object = nullptr;
  if (H5Lunpack_elink_val(value.data(), value.size(), nullptr, &other_file, &object) < 0) return "";
  return fmt::format("it is a link to '{}' in '{}': ", object, other_file);
}

bool is_classic_netcdf(const std::string& path) {
  std::string start(3, ' ');
  std::ifstream(path).read(start.data(), 3);
  return start == "CDF";
}

}  // namespace

std::vector<std::string> datasets_under(const Hdf5Handle& group, std::size_t most) {
  struct Listing {
    std::size_t most;
    std::vector<std::string> names;
  } listing{most, {}};
  const auto note_dataset = [](hid_t parent, const char* name, const H5L_info_t*, void* out) -> herr_t {
    auto& found = *static_cast<Listing*>(out);
    if (is_a(Hdf5Handle(H5Oopen(parent, name, H5P_DEFAULT)), H5I_DATASET)) found.names.emplace_back(name);
    return found.names.size() == found.most ? H5_ITER_STOP : H5_ITER_CONT;
  };
  const Hdf5Lock lock;
  hdf5_checked(H5Lvisit(group.id(), H5_INDEX_NAME, H5_ITER_INC, note_dataset, &listing));
  return std::move(listing.names);
}

Hdf5Handle open_hdf5_file(const std::string& path) {
  const Hdf5Lock lock;
  const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_file_locking(access.id(), /*use_file_locking=*/false, /*ignore_when_disabled=*/true);
  // Filters that the library runs then decode a chunk once, even if it is read in several pieces.
  H5Pset_cache(access.id(), 0, kCacheSlots, kChunkCacheBytes, 1);
  Hdf5Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access.id()));
  if (file.is_valid()) return file;

  const std::string cause = hdf5_failure();
  if (!cause.contains("signature not found")) throw_file_error("open the HDF5 file", path, cause);
  throw_file_error("read", path,
                   is_classic_netcdf(path)
                       ? "it is a classic NetCDF file, not an HDF5 file; convert it with nccopy -k nc4"
                       : "it is not an HDF5 file");
}

std::string file_of(hid_t object) {
  const Hdf5Lock lock;
  return hdf5_text([object](char* text, std::size_t size) { return H5Fget_name(object, text, size); });
}

bool has_hdf5_link(const Hdf5Handle& file, const std::string& name) {
  const Hdf5Lock lock;
  return H5Lexists(file.id(), name.c_str(), H5P_DEFAULT) > 0;
}

Hdf5Handle open_hdf5_object(const Hdf5Handle& file, const std::string& path, const std::string& name) {
  const Hdf5Lock lock;
  Hdf5Handle object(H5Oopen(file.id(), name.c_str(), H5P_DEFAULT));
  if (object.is_valid()) return object;
  const std::string cause = hdf5_failure();
  // If the name is there, it is a link that leads nowhere, or the object is damaged.
  throw_file_error(fmt::format("read '{}' of", name), path,
                   has_hdf5_link(file, name) ? describe_link(file, name) + cause
                                             : "the file has no such dataset; " + describe_datasets(file, "/"));
}

Hdf5Handle open_hdf5_dataset(const Hdf5Handle& file, const std::string& path, const std::string& name) {
  const Hdf5Lock lock;
  Hdf5Handle object = open_hdf5_object(file, path, name);
  if (is_a(object, H5I_DATASET)) return object;
  throw_file_error(
      fmt::format("read dataset '{}' of", name), path,
      is_a(object, H5I_GROUP) ? "that is a group; " + describe_datasets(object, name) : "it is not a dataset");
}

}  // namespace sluice::io
