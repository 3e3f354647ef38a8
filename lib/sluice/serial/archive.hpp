// The bridge to Boost.Serialization, with one archive a block.
#pragma once
#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <memory>

#include "sluice/serial/stream.hpp"

namespace sluice::serial {

/// The block's archive, made on first use. It keeps `saved` alive until the block ends.
[[nodiscard]] boost::archive::binary_oarchive& archive_of(Writer& writer, std::shared_ptr<const void> saved);
[[nodiscard]] boost::archive::binary_iarchive& archive_of(Reader& reader);

template <class T>
void save_archived(Writer& writer, const T& value) {
  // An archive takes a repeated address for a repeated object, and rows pass through reused memory. A copy that
  // lives as long as the archive has an address of its own, and holds on to whatever it points to.
  const auto copy = std::make_shared<const T>(value);
  archive_of(writer, copy) << *copy;
}

template <class T>
void load_archived(Reader& reader, T& value) {
  value = T{};  // a `serialize` may assume that it loads into a new object
  archive_of(reader) >> value;
}

}  // namespace sluice::serial
