// Writing a dataset's rows into an HDF5 file. HDF5 itself lets only one process write, except through MPI-IO, where it
// compresses on one thread a rank and has no strings. So there are four ways, of which the first that fits is taken.
#pragma once
#include "sluice/io/hdf5_layout.hpp"
#include "sluice/rdd/ops/persist.hpp"

namespace sluice::rdd {

struct Hdf5Task {
  enum class Way : std::uint8_t {
    through_driver,  ///< strings and ragged rows: tasks leave rows in part files, and the driver hands them to HDF5
    collective,      ///< a gang writes through MPI-IO
    in_place,        ///< HDF5 allocates the chunks, and tasks write their rows straight into them
    by_chunks,       ///< tasks leave compressed chunks in part files, and the driver hands those to HDF5
  };

  Way way = Way::through_driver;
  std::string file, name;
  Hdf5Output output;
  std::vector<std::uint64_t> offsets;  ///< where each partition's rows start, and their total
  // When in place.
  std::vector<std::uint64_t> addresses = {};  ///< of each column's rows
  std::string salt = {};                      ///< the file is new, so no task of an earlier run may stand in

  [[nodiscard]] std::string parts_folder() const { return file + ".parts"; }
};

using EncodeRows = void (*)(serial::Writer&, const void* rows, std::size_t count);
void run_hdf5_task(Call& call, const Hdf5Task& task, const io::RecordType& type, EncodeRows encode,
                   Sink<SharedBytes> sink);

template <class T>
struct WriteHdf5 {
  using Row = SharedBytes;
  Hdf5Task task;
  void operator()(Call& call, Sink<Row> sink) const {
    const auto encode = [](serial::Writer& writer, const void* rows, std::size_t count) {
      serial::encode_rows(writer, std::span(static_cast<const T*>(rows), count));
    };
    run_hdf5_task(call, task, io::record_type<T>(), encode, sink);
  }
};

/// What the untyped code needs to know of the rows.
struct Hdf5Rows {
  const io::RecordType* type;
  Recipe (*writer)(const Hdf5Task&);
  void (*decode)(ByteSpan, std::size_t count, executor::RawSink);
  serial::FunctionId persist_kernel;

  template <class T>
  [[nodiscard]] static Hdf5Rows of() {
    return {&io::record_type<T>(), [](const Hdf5Task& task) { return recipe<WriteHdf5<T>>(task); },
            [](ByteSpan bytes, std::size_t count, executor::RawSink sink) {
              Decoder<T>().decode(bytes, count, Sink<T>(sink));
            },
            recipe<Persisted<T>>().function};
  }
};

struct Hdf5Source {
  std::string name;
  DatasetPtr rows;
  Hdf5Output output;
  Hdf5Rows type;
};

/// Adds it to an HDF5 file in a staging folder. Throws io::Hdf5Error too.
void write_hdf5_dataset(const Hdf5Source& source, const std::string& file);

}  // namespace sluice::rdd
