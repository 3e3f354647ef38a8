#include "sluice/io/hdf5_metadata.hpp"

#include <fmt/format.h>

#include "sluice/io/file_list.hpp"
#include "sluice/io/hdf5_attributes.hpp"
#include "sluice/io/hdf5_file.hpp"

namespace sluice {

std::vector<Hdf5Entry> hdf5_datasets(const std::string& file) {
  const io::Hdf5Lock lock;
  const io::Hdf5Handle opened = io::open_hdf5_file(io::describe_file(file).path);
  std::vector<Hdf5Entry> entries;
  io::naming_hdf5_errors("list the datasets of", file, [&] {
    for (const std::string& name : io::datasets_under(opened, SIZE_MAX)) {
      const io::Hdf5Handle dataset = io::open_hdf5_dataset(opened, file, name);
      const io::ReadableType type(io::Hdf5Handle(io::hdf5_checked(H5Dget_type(dataset.id()))).id());
      entries.push_back({'/' + name, io::extents_of(io::Hdf5Handle(io::hdf5_checked(H5Dget_space(dataset.id()))).id()),
                         type.layout.describe()});
    }
  });
  return entries;
}

void io::read_hdf5_attribute(const std::string& file, const std::string& object, const std::string* name,
                             const RecordType& type, void* value) {
  if (name == nullptr && type.kind != RecordType::Kind::compound)
    throw UsageError("hdf5_attributes needs a struct; read one attribute with hdf5_attribute");
  const Hdf5Lock lock;
  const Hdf5Handle holder = open_hdf5_object(open_hdf5_file(describe_file(file).path), file, object);
  auto* const address = static_cast<std::byte*>(value);
  naming_hdf5_errors(fmt::format("read the attributes of '{}' in", object), file, [&] {
    if (name != nullptr) return read_attribute(holder.id(), *name, type, address);
    for (const RecordType& member : type.parts)
      read_attribute(holder.id(), member.name, member, address + member.offset);
  });
}

}  // namespace sluice
