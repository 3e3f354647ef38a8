#include "sluice/executor/protocol.hpp"

#include "sluice/serial/codec.hpp"

namespace sluice::executor {

SharedBytes encode_command(const Command& command) { return serial::to_bytes(command); }
Command decode_command(const SharedBytes& bytes) { return serial::from_bytes<Command>(bytes); }
SharedBytes encode_report(const Report& report) { return serial::to_bytes(report); }
Report decode_report(const SharedBytes& bytes) { return serial::from_bytes<Report>(bytes); }

}  // namespace sluice::executor
