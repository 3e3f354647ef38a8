#include "sluice/serial/archive.hpp"

#include <streambuf>
#include <utility>
#include <vector>

namespace sluice::serial {
namespace {

constexpr unsigned kFlags = boost::archive::no_header | boost::archive::no_codecvt;

struct Saving final : BlockState, std::streambuf {
  std::streamsize xsputn(const char* data, std::streamsize size) override {
    writer->write(data, static_cast<std::size_t>(size));
    return size;
  }

  Writer* writer = nullptr;
  std::vector<std::shared_ptr<const void>> saved;
  boost::archive::binary_oarchive archive{*this, kFlags};
};

struct Loading final : BlockState, std::streambuf {
  std::streamsize xsgetn(char* data, std::streamsize size) override {
    reader->read(data, static_cast<std::size_t>(size));
    return size;
  }

  Reader* reader = nullptr;
  boost::archive::binary_iarchive archive{*this, kFlags};
};

template <class State>
State& state_in(std::unique_ptr<BlockState>& slot) {
  if (!slot) slot = std::make_unique<State>();
  return static_cast<State&>(*slot);
}

}  // namespace

boost::archive::binary_oarchive& archive_of(Writer& writer, std::shared_ptr<const void> saved) {
  auto& state = state_in<Saving>(writer.state());
  state.writer = &writer;
  state.saved.push_back(std::move(saved));
  return state.archive;
}

boost::archive::binary_iarchive& archive_of(Reader& reader) {
  auto& state = state_in<Loading>(reader.state());
  state.reader = &reader;
  return state.archive;
}

}  // namespace sluice::serial
