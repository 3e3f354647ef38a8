// Relays mpirun's standard error, less its banners about ranks that failed. These bury the program's own message, and
// Open MPI 5 has no setting that turns them off.
#pragma once
#include <thread>

namespace sluice::command {

class BannerFilter {
 public:
  BannerFilter();
  BannerFilter(const BannerFilter&) = delete;
  BannerFilter& operator=(const BannerFilter&) = delete;
  /// Returns once every process that holds input() has ended, and all that they wrote is passed on.
  ~BannerFilter();

  /// The descriptor to give mpirun as its standard error.
  [[nodiscard]] int input() const { return input_; }

 private:
  int input_ = -1;
  std::thread relay_;
};

}  // namespace sluice::command
