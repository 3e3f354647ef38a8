// readStream and withWatermark.
#include "sluice/connect/streams/streams.hpp"
#include "sluice/connect/translate/translate.hpp"
#include "sluice/streaming/query/data_stream.hpp"

namespace sluice::connect {

sql::DataFrame read_stream(ClientSession& session, Message read) {
  const Message source = read[read.has("named_table") ? "named_table" : "data_source"];
  streaming::DataStreamReader reader(session.sql);
  for (const auto& [name, value] : source.text_map("options")) reader.option(name, value);
  if (read.has("named_table")) return reader.table(source.text("unparsed_identifier"));
  if (!source.text("format").empty()) reader.format(source.text("format"));
  if (!source.text("schema").empty()) reader.schema(schema_of_text(source.text("schema")));
  const std::vector<std::string> paths = source.texts("paths");
  if (paths.size() > 1) sql::refuse("a stream of several paths");
  return reader.load(paths.empty() ? "" : paths.front());
}

sql::DataFrame with_watermark(ClientSession& session, Message relation) {
  return frame_of(session, relation["input"])
      .with_watermark(relation.text("event_time"), relation.text("delay_threshold"));
}

}  // namespace sluice::connect
