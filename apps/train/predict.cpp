// sluice-train predict and recommend.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>
#include <sluice/base/overloaded.hpp>
#include <sluice/io/file_writer.hpp>

#include "commands.hpp"

namespace {

/// Each of its rows is any number of whole lines.
using Text = sluice::Rdd<std::string>;

Text text_of(const Ratings& ratings) {
  return ratings.map_partitions<std::string>([](sluice::Rows<ml::Rating>& rows, auto emit) {
    while (!rows.empty()) {
      std::string text;
      for (const auto& [user, item, value] : rows.next_batch())
        fmt::format_to(std::back_inserter(text), "{}\t{}\t{}\n", user, item, value);
      emit(std::move(text));
    }
  });
}

Text text_of(const ml::Features& features) {
  return features.blocks().map([columns = features.columns()](const ml::FeatureBlock& block) {
    std::string text;
    std::vector<double> row(columns);
    for (std::size_t r = 0; r < block.rows; ++r) {
      block.view().copy_row(r, row);
      fmt::format_to(std::back_inserter(text), "{}\n", fmt::join(row, "\t"));
    }
    return text;
  });
}

template <ml::Predictor M>
Text text_of(const M& model, const ml::Features& features, bool with_probabilities) {
  const auto of_block = [with_probabilities](const ml::FeatureBlock& block, const M& shipped) {
    std::vector<ml::Prediction> predictions(block.rows);
    shipped.predict(block.view(), {}, predictions);
    ml::Matrix probabilities;
    if constexpr (requires { shipped.probabilities(block.view()); })
      if (with_probabilities) probabilities = shipped.probabilities(block.view());
    std::string text;
    for (std::size_t r = 0; r < block.rows; ++r) {
      fmt::format_to(std::back_inserter(text), "{}{}{}\n", predictions[r].value, with_probabilities ? "\t" : "",
                     fmt::join(probabilities.row(r), "\t"));
    }
    return text;
  };
  return features.blocks().map(of_block, model);
}

/// Calls make() once the destination is known to be free.
void deliver(const Request& request, sluice::FunctionRef<Text()> make) {
  if (request.output.empty()) {
    for (const std::string& lines : make().to_local_iterator()) std::cout << lines;
    return;
  }
  sluice::io::StagedOutput output(request.output, sluice::io::StagedOutput::Kind::file, request.if_exists());
  auto file = sluice::io::FileWriter::open_at(output.path(), 0);
  for (const std::string& lines : make().to_local_iterator()) file.write(lines);
  file.hand_over();
  output.commit();
}

Examples read_unlabelled(const sluice::Context& context, const Request& request, const Model& model) {
  Diet diet = diet_of(model);
  diet.labels = ml::Labels::unused;
  return read_examples(context, request.data, diet, request.reading);
}

}  // namespace

void predict(const sluice::Context& context, const Request& request) {
  const Model model = load_model(request.model_file);
  if (request.probabilities && classes_of(model).empty())
    throw sluice::UsageError(request.model_file + " is no classifier, so it has no probabilities");
  deliver(request, [&] {
    const Examples examples = read_unlabelled(context, request, model);
    return std::visit(
        sluice::Overloaded{[&](const ml::AlsModel& als) { return text_of(ml::rate(als, std::get<Ratings>(examples))); },
                           [&]<class M>(const M& known) {
                             const auto& features = std::get<ml::Features>(examples);
                             if constexpr (ml::Predictor<M>)
                               return text_of(known, features, request.probabilities);
                             else
                               return text_of(known.transform(features));
                           }},
        model);
  });
}

void recommend(const sluice::Context& context, const Request& request) {
  const Model model = ml::load<ml::AlsModel>(request.model_file);
  deliver(request, [&] {
    return text_of(ml::recommend(std::get<ml::AlsModel>(model),
                                 std::get<Ratings>(read_unlabelled(context, request, model)), request.top));
  });
}
