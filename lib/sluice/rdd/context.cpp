#include "sluice/rdd/context.hpp"

#include <numeric>

#include "sluice/scheduler/driver.hpp"

namespace sluice {

Context::Context(std::shared_ptr<scheduler::Driver> driver, Settings settings)
    : driver_(std::move(driver)), settings_(std::move(settings)), recorder_(std::make_shared<monitor::JobRecorder>()) {
  listen([recorder = recorder_](const Event& event) { recorder->record(event); });
}

JobInfo Context::last_job() const {
  JobInfo job;
  driver_->exclusively([&] { job = recorder_->last_job(); });
  return job;
}

void Context::listen(EventListener listener) { driver_->listen(std::move(listener)); }

std::size_t Context::ranks() const { return driver_->slots().size(); }

std::size_t Context::slots() const {
  const std::vector<unsigned> each = driver_->slots();
  return std::reduce(each.begin(), each.end(), std::size_t{0});
}

rdd::DatasetPtr Context::adopt(rdd::DatasetSpec spec) const { return driver_->adopt(std::move(spec)); }

std::uint64_t Context::publish(executor::Broadcasts::Value value, FunctionRef<SharedBytes()> encode) {
  const std::uint64_t id = ++broadcasts_;
  executor::broadcasts().add(id, std::move(value));
  const bool saves = driver_->run_folder() != nullptr;
  if (ranks() == 1 && !saves) return id;
  const SharedBytes bytes = encode();
  if (saves)
    driver_->with_catalog([hash = scheduler::hash_of(bytes)](scheduler::Catalog& catalog) { catalog.absorb(hash); });
  if (ranks() > 1) driver_->publish(id, bytes);
  return id;
}

void Context::retract(std::uint64_t broadcast) { driver_->retract(broadcast); }

}  // namespace sluice
