// What the commands that print scores share.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <set>

#include "sr/infer/evaluate.h"
#include "sr/train/dataset.h"

namespace srgrad::cli {

using Json = nlohmann::ordered_json;

// Every image is read once here, so that no fault waits until most of the work is done.
sr::Dataset checked_dataset(const Path& folder, const sr::Evaluation& evaluation,
                            std::set<std::string>& notes);

std::string ssim_text(double ssim);  // An image may be too small to have one.
std::string describe(const sr::Score& score);

// JSON has no infinity or NaN: they become null. Bytes of a name that are not UTF-8 become U+FFFD.
void print_json(const Json& json);

}  // namespace srgrad::cli
