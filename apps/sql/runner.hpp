// Runs statements in a session, and prints their results.
#pragma once
#include <iosfwd>

#include "sluice/sql/session/session_state.hpp"

namespace sluice::sql::command {

struct Request;

class Runner {
 public:
  /// In JSON, errors go to `out` like results.
  Runner(Context& context, const Request& request, std::ostream& out, std::ostream& errors);

  [[nodiscard]] SessionState& session() { return session_; }
  [[nodiscard]] bool has_failed() const { return failed_; }
  /// The table format then shows no more rows, and computes no more.
  void limit_tables(std::size_t rows) { most_rows_ = rows; }

  /// NAME=PATH.
  void add_table(const std::string& binding);
  /// KEY=VALUE.
  void set(const std::string& binding);

  // These return whether to go on.

  /// Text with no statement in it is an error.
  bool run_argument(const std::string& text);
  bool run_file(const std::string& path);
  /// Runs each statement as soon as its semicolon arrives.
  bool run_stream(std::istream& in);
  bool run_statement(std::string_view text, std::size_t first_line = 1);

 private:
  /// Leaves in `text` what follows its last semicolon, unless it `is_all`.
  bool run_script(std::string& text, std::size_t& line, bool is_all);
  void print(PlanPtr plan, std::string_view text);
  void report(const std::string& error_class, const std::string& message);

  SessionState session_;
  std::string format_;
  bool keep_going_;
  bool escapes_formulas_;
  std::ostream& out_;
  std::ostream& errors_;
  std::optional<std::size_t> most_rows_;
  bool failed_ = false;
};

}  // namespace sluice::sql::command
