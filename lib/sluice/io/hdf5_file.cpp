#include "sluice/io/hdf5_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

#include "sluice/io/descriptor.hpp"

namespace sluice::io {
namespace {
constexpr std::size_t kMostDatasetsListed = 100;

bool is_a(const Hdf5Handle& object, H5I_type_t type) { return object.is_valid() && H5Iget_type(object.id()) == type; }

/// The datasets under `group`, whose own path is `prefix`.
std::string describe_datasets(const Hdf5Handle& group, const std::string& prefix) {
  std::vector<std::string> names;
  const auto note_dataset = [](hid_t parent, const char* name, const H5L_info_t*, void* out) -> herr_t {
    auto& found = *static_cast<std::vector<std::string>*>(out);
    if (!is_a(Hdf5Handle(H5Oopen(parent, name, H5P_DEFAULT)), H5I_DATASET)) return H5_ITER_CONT;
    if (found.size() == kMostDatasetsListed) return H5_ITER_STOP;
    found.emplace_back(name);
    return H5_ITER_CONT;
  };
  const herr_t status = H5Lvisit(group.id(), H5_INDEX_NAME, H5_ITER_INC, note_dataset, &names);
  if (status < 0) return fmt::format("its datasets cannot be listed ({})", hdf5_failure());
  if (names.empty()) return "it holds no datasets";
  for (std::string& name : names) name.insert(0, prefix.ends_with('/') ? prefix : prefix + '/');
  return fmt::format("it holds {}{}", fmt::join(names, ", "), status > 0 ? " and more" : "");
}

}  // namespace

Hdf5Handle open_hdf5_file(const std::string& path) {
  const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_file_locking(access.id(), /*use_file_locking=*/false, /*ignore_when_disabled=*/true);
  Hdf5Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access.id()));
  if (file.is_valid()) return file;

  const std::string cause = hdf5_failure();
  if (cause.find("signature not found") != std::string::npos) throw_file_error("read", path, "it is not an HDF5 file");
  throw_file_error("open the HDF5 file", path, cause);
}

Hdf5Handle open_hdf5_dataset(const Hdf5Handle& file, const std::string& path, const std::string& name) {
  Hdf5Handle object(H5Oopen(file.id(), name.c_str(), H5P_DEFAULT));
  if (is_a(object, H5I_DATASET)) return object;

  const std::string cause = object.is_valid() ? "it is not a dataset" : hdf5_failure();
  const std::string action = fmt::format("read dataset '{}' of", name);
  if (is_a(object, H5I_GROUP)) throw_file_error(action, path, "that is a group; " + describe_datasets(object, name));
  // The name is there, so it is a link that leads nowhere, or the object is damaged.
  if (H5Lexists(file.id(), name.c_str(), H5P_DEFAULT) > 0) throw_file_error(action, path, cause);
  throw_file_error(action, path, "the file has no such dataset; " + describe_datasets(file, "/"));
}

}  // namespace sluice::io
