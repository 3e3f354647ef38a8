#include "sluice/sql/plan/codec.hpp"

#include "sluice/base/error.hpp"

namespace sluice {
namespace {

auto fields_of(auto& expr) { return std::tie(expr.kind, expr.type, expr.nullable, expr.name, expr.args, expr.value); }

}  // namespace

void Codec<sql::ExprPtr>::encode(serial::Writer& writer, const sql::ExprPtr& expr) {
  serial::encode(writer, expr != nullptr);
  if (!expr) return;
  if (expr->query) throw InternalError("a subquery is left in a plan that is to run");
  writer.write_size(expr->id);
  std::apply([&writer](const auto&... field) { (serial::encode(writer, field), ...); }, fields_of(*expr));
}

void Codec<sql::ExprPtr>::decode(serial::Reader& reader, sql::ExprPtr& expr) {
  expr = nullptr;
  if (!serial::decode<bool>(reader)) return;
  const auto made = std::make_shared<sql::Expr>();
  made->id = reader.read_size();
  std::apply([&reader](auto&... field) { (serial::decode(reader, field), ...); }, fields_of(*made));
  expr = made;
}

}  // namespace sluice
