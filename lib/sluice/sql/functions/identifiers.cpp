// uuid(), version(), current_user(), and the names of the functions that Spark has and Sluice has not.
#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <array>

#include "sluice/sql/functions/scalar.hpp"
#include "sluice/sql/functions/seeds.hpp"

namespace sluice::sql {
namespace {

/// Each ends with a space.
constexpr std::string_view kRefused =
    "collate collation sentences current_time make_time time_diff time_trunc "
    "to_time try_to_time input_file_block_length input_file_block_start java_method "
    "reflect try_reflect from_xml to_xml schema_of_xml xpath xpath_boolean xpath_double xpath_float xpath_int "
    "xpath_long xpath_number xpath_short xpath_string parse_json try_parse_json is_variant_null schema_of_variant "
    "schema_of_variant_agg to_variant_object variant_get try_variant_get st_asbinary st_geogfromwkb st_geomfromwkb "
    "st_setsrid st_srid count_min_sketch hll_sketch_agg hll_sketch_estimate hll_union hll_union_agg theta_difference "
    "theta_intersection theta_intersection_agg theta_sketch_agg theta_sketch_estimate theta_union theta_union_agg "
    "kll_merge_agg_bigint kll_merge_agg_double kll_merge_agg_float kll_sketch_agg_bigint kll_sketch_agg_double "
    "kll_sketch_agg_float kll_sketch_get_n_bigint kll_sketch_get_n_double kll_sketch_get_n_float "
    "kll_sketch_get_quantile_bigint kll_sketch_get_quantile_double kll_sketch_get_quantile_float "
    "kll_sketch_get_rank_bigint kll_sketch_get_rank_double kll_sketch_get_rank_float kll_sketch_merge_bigint "
    "kll_sketch_merge_double kll_sketch_merge_float kll_sketch_to_string_bigint kll_sketch_to_string_double "
    "kll_sketch_to_string_float approx_top_k_accumulate approx_top_k_combine approx_top_k_estimate variant_explode "
    "variant_explode_outer from_avro to_avro schema_of_avro from_protobuf to_protobuf unwrap_udt "
    "distributed_sequence_id ";

/// An account with no name goes by its number.
ExprPtr bind_user(CallSite& /*site*/) {
  passwd account{};
  passwd* found = nullptr;
  std::array<char, 16384> texts{};
  ::getpwuid_r(::geteuid(), &account, texts.data(), texts.size(), &found);
  return string_literal(found != nullptr ? found->pw_name : std::to_string(::geteuid()));
}

ExprPtr bind_uuid(CallSite& site) { return make_call("uuid", TypeId::string, {}, false, seed_argument(site, 0)); }

Evaluator compile_uuid(const Expr& call, const Compiler& compiler) {
  Twister random(static_cast<std::uint64_t>(call.value.integer()) + compiler.partition());
  return compiler.apply(call, row_kernel<>(call.type, [random]() mutable {
                          const std::uint64_t high = random.next();
                          const std::uint64_t low = random.next();
                          return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}", high >> 32U, high >> 16U & 0xFFFFU,
                                             high & 0xFFFU, (low >> 48U & 0x3FFFU) | 0x8000U, low & 0xFFFF'FFFF'FFFFU);
                        }));
}

}  // namespace

void add_identifier_functions(Functions& functions) {
  functions.push_back({.name = "uuid",
                       .usage = "uuid([seed])",
                       .summary = "A random UUID of version 4.",
                       .most_args = 1,
                       .bind = bind_uuid,
                       .compile = compile_uuid,
                       .deterministic = false,
                       .infallible = true});
  functions.push_back(rewritten("version()", "The version of Spark whose SQL this is, and then `sluice`.", 0, 0,
                                [](CallSite&) { return string_literal("4.1.2 sluice"); }));
  functions.push_back(rewritten("current_catalog()", "Always `spark_catalog`.", 0, 0,
                                [](CallSite&) { return string_literal("spark_catalog"); }));
  // The analyzer, which knows the catalog, binds it.
  functions.push_back(rewritten("current_schema()", "The database that USE chose.", 0, 0,
                                [](CallSite&) -> ExprPtr { refuse("`current_schema` outside a query"); },
                                {"current_database"}));
  functions.push_back(
      rewritten("current_user()", "The account that runs the driver.", 0, 0, bind_user, {"user", "session_user"}));
  for (std::string_view names = kRefused; !names.empty();) {
    const std::string_view name = names.substr(0, names.find(' '));
    names.remove_prefix(name.size() + 1);
    functions.push_back({.name = name, .most_args = kAnyNumber, .bind = [](CallSite& site) -> ExprPtr {
                           refuse(fmt::format("the function `{}`", site.name));
                         }});
  }
}

}  // namespace sluice::sql
