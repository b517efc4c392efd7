// Stands for the *.pb_text.h files. Upstream generates those with a tool that must be built for the host,
// for the sake of protobuf's lite runtime. This build has the full one.
#pragma once

#include "absl/strings/str_replace.h"
#include "google/protobuf/text_format.h"
#include "tensorflow/core/framework/types.pb.h"

namespace tensorflow {

inline const std::string& EnumName_DataType(DataType type) { return DataType_Name(type); }

inline bool ProtoParseFromString(const std::string& text, google::protobuf::Message* message) {
  // A default value may hold a bare line break, which protobuf's parser refuses.
  return google::protobuf::TextFormat::ParseFromString(absl::StrReplaceAll(text, {{"\n", "\\n"}}), message);
}

}  // namespace tensorflow
