// Turns a program and its needs into a batch job.
#pragma once
#include <string>
#include <vector>

#include "batch_script.hpp"
#include "requeue.hpp"

namespace sluice::command {

struct Submission {
  std::string name;  ///< of the job and its folder, by default
  std::vector<SbatchOption> options;
  Requeueing requeueing;
  std::vector<std::string> words;  ///< the program and its arguments
  bool wait = false;
};

/// A script that runs the program in place. Nothing is written.
[[nodiscard]] std::string draft_script(const Submission& submission);

/// Makes the job's folder, with the script and a snapshot of the program, and submits it. Returns the status to exit
/// with. A job that Slurm refuses leaves nothing behind.
[[nodiscard]] int submit(const Submission& submission);

}  // namespace sluice::command
