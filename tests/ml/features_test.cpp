// Feature datasets, scalers, splits, metrics and model files.
#include <set>

#include "ml/samples.hpp"
#include "sluice/io/hdf5_library.hpp"

namespace sluice::test {
namespace {

using Catch::Approx;
using ml::Features;
using ml::Prediction;
using Row = std::vector<double>;

template <class T>
std::string error_from(const std::vector<T>& rows, std::size_t partitions = 1, std::size_t columns = 0) {
  return error_of([&] { return Features::from_rows(context().parallelize(rows, Partitions{partitions}), columns); });
}

/// Each row's label is its number.
Table numbered(std::size_t rows, std::size_t columns) {
  Table table{noise_matrix(rows, columns, 1, 0.6), Row(rows)};
  std::iota(table.y.begin(), table.y.end(), 0);
  return table;
}

Rdd<Prediction> spread(const std::vector<Prediction>& predictions) {
  return context().parallelize(predictions, Partitions{7});
}

TEST_CASE("features keep their rows and labels in order, across blocks and empty partitions", "[ml]") {
  const bool sparse = GENERATE(false, true);
  for (const auto& [rows, partitions] : {std::pair<std::size_t, std::size_t>{9000, 2}, {3, 8}}) {
    const Table table = numbered(rows, 3);
    const Features features = sparse ? table.sparse(partitions) : table.dense(partitions);
    CHECK(features.rows() == rows);
    CHECK(features.shape().sparse == sparse);
    const Table back = collected(features);
    CHECK(back.x == table.x);
    CHECK(back.y == table.y);
  }
  const auto pairs = context().parallelize<std::pair<std::array<float, 2>, int>>({{{1.5, 2}, 7}, {{3, 4}, -1}});
  CHECK(collected(Features::from_rows(pairs)).x.values == Row{1.5, 2, 3, 4});
  CHECK(Features::from_rows(pairs).classes("a test") == Row{-1, 7});
}

TEST_CASE("a bad row is refused by its place", "[ml]") {
  CHECK_THAT(error_from<Row>({{1, 2}, {3, NAN}}), ContainsSubstring("row 1 of partition 0 has NaN in column 1"));
  CHECK_THAT(error_from<Row>({{1, 2}, {-INFINITY, 0}}, 2), ContainsSubstring("partition 1 has an infinite value"));
  CHECK_THAT(error_from<Row>({{1, 2}, {3}}), ContainsSubstring("row 1 of partition 0 has 1 features"));
  CHECK_THAT(error_from<Row>({{1, 2}, {3}}, 2), ContainsSubstring("row 0 of partition 1 has 1 features"));
  CHECK_THAT(error_from<Row>({Row()}), ContainsSubstring("has no features"));
  CHECK_THAT(error_from<ml::SparseVector>({{{4, 4}, {1, 2}}}), ContainsSubstring("indices must ascend"));
  CHECK_THAT(error_from<ml::SparseVector>({{{4}, {1, 2}}}), ContainsSubstring("1 indices, but 2 values"));
  CHECK_THAT(error_from<ml::SparseVector>({{{9}, {NAN}}}), ContainsSubstring("NaN in column 9"));
  CHECK_THAT(error_from<ml::SparseVector>({{{9}, {1}}}, 1, 9), ContainsSubstring("outside the 9 columns"));
  CHECK_THAT(error_of([] { return Table{{1, 1, {1}}, {NAN}}.dense(); }), ContainsSubstring("labels must be finite"));
  CHECK_THAT(error_of([] { return Table{{1, 1, {1}}, {1, 2}}.dense(); }), ContainsSubstring("but 2 labels"));
}

TEST_CASE("scalers bring columns to a common scale, however far from 0 they lie", "[ml]") {
  const bool sparse = GENERATE(false, true);
  Table table = numbered(500, 7);
  for (std::size_t r = 0; r < table.x.rows; ++r) {
    table.x(r, 0) += 1e9;
    table.x(r, 1) = 0.1;
  }
  const Features features = table.features(sparse);
  const ml::Scaler standard = ml::fit_standard_scaler(features);
  const Table scaled = collected(standard.transform(features));
  const ml::Matrix columns = ml::transposed(scaled.x.view());
  const ml::Matrix ranged = ml::transposed(collected(ml::fit_min_max_scaler(features).transform(features)).x.view());
  for (std::size_t c = 0; c < columns.rows; ++c) {
    const auto column = columns.row(c);
    const double width = c == 1 ? 0 : 1;
    CHECK(std::accumulate(column.begin(), column.end(), 0.0) / 500 == Approx(0).margin(1e-6));
    CHECK(std::inner_product(column.begin(), column.end(), column.begin(), 0.0) / 500 == Approx(width).epsilon(1e-9));
    CHECK(std::ranges::min(ranged.row(c)) == 0);
    CHECK(std::ranges::max(ranged.row(c)) == Approx(width).epsilon(1e-12));
  }
  CHECK(scaled.y == table.y);
  CHECK(greatest_difference(standard.transform(table.x.row(9)), scaled.x.row(9)) == 0);

  const Features uncentred = ml::fit_standard_scaler(features, ml::Centre::no).transform(features);
  CHECK(uncentred.shape().entries == features.shape().entries);
  CHECK(collected(uncentred).x(9, 0) == Approx(table.x(9, 0) * standard.factors[0]));
}

TEST_CASE("a split has exact sizes, and depends only on the seed", "[ml]") {
  const Table table = numbered(1000, 2);
  const auto [train, test] = ml::train_test_split(table.dense(3), 0.07, 5);
  const Table held = collected(test);
  CHECK(test.rows() == 70);
  CHECK(greatest_difference(held.x.row(3), table.x.row(static_cast<std::size_t>(held.y[3]))) == 0);
  CHECK(std::accumulate(held.y.begin(), held.y.end(), 0.0) / 70 == Approx(500).margin(120));
  Row all = collected(train).y;
  all.insert(all.end(), held.y.begin(), held.y.end());
  CHECK(sorted(all) == table.y);
  CHECK(collected(ml::train_test_split(table.sparse(8), 0.07, 5).test).y == held.y);
  CHECK(collected(ml::train_test_split(table.dense(3), 0.07, 6).test).y != held.y);
  for (const double fraction : {0.0, 1.0, double{NAN}})
    CHECK_THROWS_AS(ml::train_test_split(train, fraction), UsageError);
}

TEST_CASE("cross-validation tests each row once", "[ml]") {
  const Features features = numbered(11, 2).dense();
  std::multiset<double> tested;
  const Row sizes = ml::cross_validate(features, 3, [&](const ml::Split& split) {
    for (const double label : collected(split.test).y) tested.insert(label);
    return static_cast<double>(split.train.rows());
  });
  CHECK(sorted(sizes) == Row{7, 7, 8});
  CHECK(Row(tested.begin(), tested.end()) == numbered(11, 2).y);
  CHECK_THROWS_AS(ml::cross_validate(features, 12, {}), UsageError);
}

TEST_CASE("metrics equal their definitions", "[ml]") {
  const auto regression = ml::regression_metrics(spread({{2.5, 3}, {0, -0.5}, {2, 2}, {8, 7}}));
  CHECK(regression.mse == Approx(0.375));
  CHECK(regression.rmse == Approx(std::sqrt(0.375)));
  CHECK(regression.mae == Approx(0.5));
  CHECK(regression.r2 == Approx(1 - 1.5 / 29.1875));

  const auto classified = spread({{0, 0}, {2, 1}, {1, 1}, {0, 0}, {0, 1}, {1, 5}});
  const ml::Confusion confusion = ml::confusion(classified);
  CHECK(confusion.classes == Row{0, 1, 2, 5});
  CHECK(confusion.counts[1] == std::vector<std::uint64_t>{1, 1, 1, 0});
  CHECK(confusion.accuracy() == Approx(0.5));
  CHECK(ml::accuracy(classified) == 0.5);
  CHECK(confusion.of_class(0).precision == Approx(2.0 / 3));
  CHECK(confusion.of_class(1).recall == Approx(1.0 / 3));
  CHECK(confusion.macro_average().f1 == Approx((0.8 + 0.4) / 4));
  CHECK(confusion.weighted_average().f1 == Approx((2 * 0.8 + 3 * 0.4) / 6));

  const auto scored = spread({{.score = 2, .label_probability = 0.5}, {.score = 3, .label_probability = 0}});
  CHECK(ml::log_loss(scored) == Approx(53 * std::log(2) / 2));
  CHECK(ml::inertia(scored) == 5);
  CHECK_THAT(error_of([&] { return ml::accuracy(scored); }), ContainsSubstring("needs a label"));
  CHECK_THAT(error_of([&] { return ml::log_loss(classified); }), ContainsSubstring("a classifier's"));
  CHECK_THAT(error_of([] { return ml::confusion(spread({{0.5, 1}})); }), ContainsSubstring("needs classes"));
  CHECK_THAT(error_of([] { return ml::regression_metrics(spread({})); }), ContainsSubstring("there are none"));
}

TEST_CASE("the area under the ROC curve counts every pair, with ties as half", "[ml]") {
  const std::uint64_t levels = GENERATE(1, 2, 5, 1000);
  Random random(levels);
  std::vector<Prediction> rows(600);
  for (Prediction& row : rows) {
    row.score = static_cast<double>(random.below(levels)) / static_cast<double>(levels);
    row.label = random.uniform() < 0.2 + row.score / 2 ? 1 : -1;
  }
  double pairs = 0;
  double in_order = 0;
  for (const Prediction& a : rows)
    for (const Prediction& b : rows) {
      if (a.label <= b.label) continue;
      ++pairs;
      in_order += a.score == b.score ? 0.5 : a.score > b.score ? 1 : 0;
    }
  CHECK(ml::roc_auc(spread(rows)) == Approx(in_order / pairs).epsilon(1e-12));
  rows[0].label = 3;
  CHECK_THAT(error_of([&] { return ml::roc_auc(spread(rows)); }), ContainsSubstring("just two labels"));
}

TEST_CASE("a model is loaded as it was saved", "[ml]") {
  const TempFolder folder;
  const std::string path = folder.path() / "model.h5";
  const auto again = [&]<class Model>(const Model& model) {
    ml::save(model, path, IfExists::replace);
    CHECK(ml::model_kind(path) == Model::kKind);
    return ml::load<Model>(path);
  };
  const ml::Matrix matrix = noise_matrix(3, 2, 1);
  CHECK(ml::predict(again(ml::LinearModel{{1, 2}, 0.5}), Row{3, 4}).value == 11.5);
  const ml::LogisticModel logistic{{-1, 0, 4}, matrix, {1, 2, 3}};
  CHECK(ml::predict(again(logistic), Row{1, 2}).score == ml::predict(logistic, Row{1, 2}).score);
  CHECK(again(ml::KMeansModel{matrix}).centres == matrix);
  const ml::Projection projection{matrix, {1, 2}, {3, 2, 1}, {6, 5, 4}, {0.3, 0.2, 0.1}};
  CHECK(again(projection).transform(Row{5, 6}) == projection.transform(Row{5, 6}));
  CHECK(again(ml::Scaler{{1, 2}, {3, 4}}).transform(Row{2, 4}) == Row{3, 8});
}

TEST_CASE("a file that is not the model asked for is refused, and an unfinished one never appears", "[ml]") {
  const TempFolder folder;
  const std::string path = folder.path() / "model.h5";
  const auto loading = [&] { return error_of([&] { return ml::load<ml::Scaler>(path); }); };
  ml::ModelWriter(path, "scaler", IfExists::fail).number("offsets", 1);
  CHECK(std::filesystem::is_empty(folder.path()));
  CHECK_THAT(loading(), ContainsSubstring(path));

  ml::save(ml::LinearModel{{1}}, path);
  CHECK_THROWS_AS(ml::save(ml::LinearModel{{2}}, path), Error);
  CHECK_THAT(loading(), ContainsSubstring("its kind is 'linear_regression', not 'scaler'"));
  ml::save(ml::Scaler{{1}, {1, 2}}, path, IfExists::replace);
  CHECK_THAT(loading(), ContainsSubstring("differ in number"));
  ml::save(ml::Scaler{{NAN}, {1}}, path, IfExists::replace);
  CHECK_THAT(loading(), ContainsSubstring("'offsets' holds a NaN"));
  {
    const io::Hdf5Lock lock;
    const io::Hdf5Handle file(H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT));
    const int later = 2;
    REQUIRE(H5Awrite(io::Hdf5Handle(H5Aopen(file.id(), "format_version", H5P_DEFAULT)).id(), H5T_NATIVE_INT, &later) >=
            0);
  }
  CHECK_THAT(loading(), ContainsSubstring("format version 2"));
  folder.write("model.h5", "1,2,3\n");
  CHECK_THAT(loading(), ContainsSubstring("not an HDF5 file"));
}

}  // namespace
}  // namespace sluice::test
