#include "sr/train/settings.h"

#include <algorithm>

namespace srgrad::sr {
namespace {

using Range = Setting::Range;

constexpr Index max_batch_pixels = Index{1} << 26;
constexpr Range rates{1e-12, 10};
constexpr Range step_counts{1, 1e9};

template <class T>
void default_to(T& setting, T value) {
  if (setting == 0) setting = value;
}

template <class Config>
bool is_kind(const std::string& model) {
  return is_preset(model) && std::holds_alternative<Config>(preset(model, max_scale));
}

std::string needs(std::string_view what, bool is_met) { return is_met ? "" : std::string(what); }

void append(Settings& settings, const Settings& more) { settings.append_range(more); }

Settings model_settings(TrainSettings& s) {
  std::string presets;
  for (const std::string& name : preset_names()) {
    if (!is_kind<BicubicConfig>(name)) presets += (presets.empty() ? "" : ", ") + name;
  }
  const std::string usrnet = needs("a USRNet", is_kind<UsrnetConfig>(s.model));
  const std::string msraffn = needs("an MSRAFFN", is_kind<MsraffnConfig>(s.model));
  return {
      {"model", &s.model, "PRESET", presets},
      {"scale", &s.scale, Range{1, max_scale}, "Default: 4, but USRNet trains on all of 1 to 4"},
      {"attention", &s.attention, "none|se|ca", "USRNet's channel attention, in place of the preset's",
       usrnet},
      {"stages", &s.stages, Range{1, 256}, "USRNet's stages, in place of the preset's", usrnet},
      {"blocks", &s.blocks, Range{1, 256}, "Blocks or recursions, in place of the preset's",
       needs("an MSRAFFN or a rival", !is_kind<UsrnetConfig>(s.model))},
      {"branches", &s.branches, Range{1, 16}, "A block's branches; 1 leaves out the multi-scale unit",
       msraffn},
      {"fusion", &s.fusion, "attention|plain", "plain puts one convolution for the attention fusion",
       msraffn},
      {"block_weights", &s.block_weights, "shared|separate", "The presets' blocks share theirs", msraffn},
      {"width", &s.width, Range{1, 1024},
       "Channels; of USRNet's finest level, with the others in proportion"},
  };
}

Settings batch_settings(TrainSettings& s) {
  return {
      {"recipe", &s.recipe, "ours|paper", "Whose defaults to start from"},
      {"steps", &s.steps, step_counts, "Length of the run"},
      {"seed", &s.seed, Range{0, 9e18}, "Of the weights and the batches"},
      {"batch", &s.batch, Range{1, 65536}, "Patches in a pass (default: 8; 4 for USRNet)"},
      {"accumulate", &s.accumulate, Range{1, 4096}, "Passes whose gradients are averaged into one step"},
      {"patch", &s.patch, Range{1, 4096},
       "A patch's side in high-resolution pixels (default: 24 times the scale;\n48 for USRNet and the rivals "
       "that enlarge first)"},
      {"sampler", &s.sampler, "ours|paper", "ours favours detail, and varies USRNet's degradations more"},
      {"start", &s.start, "identity|random", "The first weights: near a classical method, or PyTorch's"},
      {"val_every", &s.val_every, step_counts, "Steps between validations (default: a tenth of the run)"},
  };
}

Settings optimizer_settings(TrainSettings& s) {
  const std::string muon = needs("the optimizer muon or soap", s.optimizer != "adam");
  return {
      {"optimizer", &s.optimizer, "muon|soap|adam", "Under muon or soap, Adam takes the small layers"},
      {"muon_rate", &s.muon_rate, rates, "Muon's or SOAP's learning rate", muon},
      {"weight_decay", &s.weight_decay, Range{0, 0.99}, "Their weight decay, for long runs", muon},
      {"adam_rate", &s.adam_rate, rates, "Adam's learning rate (default: 0.002; 0.0007 for USRNet)"},
      {"adam_beta2", &s.adam_beta2, Range{0, 0.999999}, "The decay of Adam's mean square"},
      {"hyper_rate", &s.hyper_rate, Range{1e-3, 1e3}, "A factor on the rate of USRNet's hyper-parameter net",
       needs("a USRNet", is_kind<UsrnetConfig>(s.model))},
      {"clip", &s.clip, Range{0, 1e6}, "The most that the gradient's norm may be; 0 for no limit"},
      {"schedule", &s.schedule, "trapezoid|cosine|constant|halving", "How the rates fall"},
      {"warmup", &s.warmup, Range{0, 1e9}, "Steps over which the rates first rise"},
      {"halve_every", &s.halve_every, step_counts, "Steps between halvings",
       needs("the schedule halving", s.schedule == "halving")},
      {"average", &s.average, Range{0, 0.999999},
       "The most of the weight average that a step keeps; 0 for none"},
  };
}

Settings loss_settings(TrainSettings& s) {
  const std::string adversarial = needs("adversarial above 0", s.adversarial > 0);
  return {
      {"loss", &s.loss, "l1|l2|geometric|psnr|charbonnier|high-frequency", "The error in the pixels"},
      {"detail_weight", &s.detail_weight, Range{0, 1000}, "The extra weight of a pixel with detail",
       needs("the loss high-frequency", s.loss == "high-frequency")},
      {"adversarial", &s.adversarial, Range{0, 100},
       "The weight of a discriminator's loss; USRGAN's is 0.005"},
      {"discriminator_width", &s.discriminator_width, Range{1, 128}, "Its first layer's channels",
       adversarial},
      {"discriminator_rate", &s.discriminator_rate, rates, "Its learning rate", adversarial},
  };
}

Settings changeable_settings(RunOptions& o) {
  Settings all = {
      {"data", &o.data, "DIR", "Images, or pairs of them (default: generated dead leaves)"},
      {"val", &o.val, "DIR", "Images or pairs to score during the run, which then keeps its best weights"},
      {"out", &o.out, "RUN", "The folder for the weights, the checkpoint, the log and the report"},
      {"save_every", &o.save_every, step_counts, "Steps between checkpoints (default: about a minute's)"},
      {"recompute", &o.recompute, Range{0, 1000},
       "Save memory: compute up to N of USRNet's stages or MSRAFFN's blocks again\nin the backward pass"},
      {"memory", &o.memory, Range{0, 1e9}, "MiB of decoded images to hold; more than that stream from disk"},
  };
  append(all, hardware_settings_of(o));
  return all;
}

// Library callers set the fields themselves, so each value goes through its setting's own check.
void require_valid(TrainSettings settings) {
  TrainSettings defaults;
  const Settings untouched = settings_of(defaults);
  for (const Setting& setting : settings_of(settings)) {
    if (setting.text() == find_setting(untouched, setting.key).text()) continue;
    naming_file(setting.key, [&] { setting.set(setting.text()); });
    SRGRAD_REQUIRE(setting.needs.empty(), "{} needs {}", setting.key, setting.needs);
  }
}

}  // namespace

Settings settings_of(TrainSettings& settings) {
  Settings all;
  for (const auto part : {model_settings, batch_settings, optimizer_settings, loss_settings}) {
    append(all, part(settings));
  }
  return all;
}

Settings settings_of(RunOptions& options) {
  Settings all = changeable_settings(options);
  all.push_back({"init", &options.init, "FILE", "Start from these weights, which may be of another scale"});
  all.push_back({"minutes", &options.minutes, Range{0.001, 1e6}, "Choose the steps to take about this long"});
  append(all, settings_of(options.settings));
  return all;
}

Settings hardware_settings_of(RunOptions& options) {
  return {{"threads", &options.threads, Range{1, 1024}},
          {"device", &options.device, "NAME"},
          {"precision", &options.precision, "fp32|tf32|bf16"}};
}

bool may_change_on_resume(const std::string& key) {
  RunOptions options;
  return std::ranges::contains(changeable_settings(options), key, &Setting::key);
}

TrainSettings resolve(TrainSettings settings) {
  const ModelConfig config = preset(settings.model, settings.scale);
  SRGRAD_REQUIRE(!std::holds_alternative<BicubicConfig>(config), "bicubic has no weights to train");
  require_valid(settings);
  const bool is_usrnet = std::holds_alternative<UsrnetConfig>(config);
  const auto* sizes = std::get_if<RivalConfig>(&config);
  SRGRAD_REQUIRE(sizes == nullptr || settings.recipe != "paper",
                 "the recipe paper needs a USRNet or an MSRAFFN");
  const bool enlarges_first = is_usrnet || (sizes != nullptr && sizes->rival->kind == Rival::enlarges_first);
  if (!is_usrnet) default_to(settings.scale, max_scale);
  default_to<Index>(settings.batch, is_usrnet ? 4 : 8);
  default_to<Index>(settings.patch, enlarges_first ? 48 : 24 * settings.scale);
  default_to(settings.adam_rate, is_usrnet ? 7e-4 : 2e-3);
  validate(model_config(settings));

  require_within("batch times accumulate, at this patch size,", settings.batch * settings.accumulate, 1,
                 max_batch_pixels / (settings.patch * settings.patch));
  if (settings.scale == 0) {
    SRGRAD_REQUIRE(settings.patch % 12 == 0,
                   "expected a patch that is a multiple of 12, to suit scales 1 to 4, got {}",
                   settings.patch);
  } else {
    SRGRAD_REQUIRE(settings.patch % settings.scale == 0,
                   "expected a patch that is a multiple of the scale {}, got {}", settings.scale,
                   settings.patch);
  }
  return settings;
}

ModelConfig model_config(const TrainSettings& settings) {
  const auto change = [](Index& size, Index wanted) { size = wanted > 0 ? wanted : size; };
  ModelConfig config = preset(settings.model, settings.scale);
  if (auto* msraffn = std::get_if<MsraffnConfig>(&config)) {
    change(msraffn->blocks, settings.blocks);
    change(msraffn->branches, settings.branches);
    change(msraffn->width, settings.width);
    msraffn->fusion = settings.fusion != "plain";
    msraffn->shared = settings.block_weights != "separate";
  } else if (auto* usrnet = std::get_if<UsrnetConfig>(&config)) {
    change(usrnet->stages, settings.stages);
    const Index finest = usrnet->widths[0];
    for (Index& width : usrnet->widths) change(width, width / finest * settings.width);
    if (settings.attention == "none") usrnet->attention = Attention::none;
    if (settings.attention == "se") usrnet->attention = Attention::se;
    if (settings.attention == "ca") usrnet->attention = Attention::ca;
  } else if (auto* rival = std::get_if<RivalConfig>(&config)) {
    change(rival->blocks, settings.blocks);
    change(rival->width, settings.width);
  }
  return config;
}

}  // namespace srgrad::sr
