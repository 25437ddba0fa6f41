#include <doctest/doctest.h>

#include <cmath>

#include "nn/losses.h"
#include "sr/image/image.h"
#include "sr/train/recipe.h"
#include "sr/train/run.h"
#include "sr/train/run_folder.h"
#include "sr/train/run_log.h"
#include "sr/train/toml_file.h"
#include "sr/train/validation.h"
#include "sr/weights/weights.h"
#include "tensor/io/tensor_file.h"
#include "tensor/ops.h"
#include "tests/sr/fixtures.h"
#include "tests/support/compare.h"
#include "tests/support/data.h"

namespace srgrad::test {
namespace {

using namespace sr;

// A folder of photos, and short runs on them.
struct Runs {
  Runs() {
    std::filesystem::create_directory(folder / "photos");
    add_photo("a.png", 30);
    add_photo("b.png", 25);
  }

  void add_photo(const std::string& name, Index side) const {
    write_image(folder / "photos" / name, {synthetic_photo(side, side + 3, side) / 255});
  }

  RunOptions options(const std::string& run, const std::string& model = "msraffn-small") const {
    return {{.model = model, .steps = 4, .batch = 2, .patch = 12}, folder / "photos", folder / run};
  }

  RunObserver observer(Index stop_after) {
    return {.note = [this](const std::string& line) { notes += line + '\n'; },
            .should_stop = [stop_after]() mutable { return --stop_after == 0; }};
  }
  TrainProgress run(const RunOptions& options, Index stop_after = 0) {
    return train(options, Device::cpu(), observer(stop_after));
  }
  TrainProgress go_on(const std::string& run, const SettingValues& changes = {}) {
    return resume(folder / run, changes, Device::cpu(), observer(0));
  }

  // Replaces text in a checkpoint's record.
  void edit_record(const std::string& run, const std::string& from, const std::string& to) const {
    TensorFile file = read_tensor_file(folder / run / "checkpoint.safetensors");
    std::string& record = file.metadata.at("run");
    record.replace(record.find(from), from.size(), to);
    write_safetensors(folder / run / "checkpoint.safetensors", file);
  }

  std::string weights(const std::string& run) const { return read_file(folder / run / "model.safetensors"); }
  bool noted(const char* part) const { return notes.contains(part); }

  TempFolder folder;
  std::string notes;
};

}  // namespace

TEST_CASE("every optimiser and loss learns") {
  for (const auto& [optimizer, loss] : {std::pair("muon", "l1"),
                                        {"adam", "l2"},
                                        {"muon", "high-frequency"},
                                        {"muon", "charbonnier"},
                                        {"soap", "geometric"},
                                        {"soap", "psnr"}}) {
    Trainer trainer(make_model(shrunk_msraffn, Random(0)), two_photos(),
                    {.steps = 60, .optimizer = optimizer, .loss = loss, .scale = 2, .batch = 2, .patch = 12});
    std::vector<double> losses;
    for (int step = 1; step <= 60; ++step) {
      trainer.step();
      if (step % 10 == 0) losses.push_back(trainer.report().loss);
    }
    CHECK(losses.back() < 0.7 * losses.front());
  }
}

TEST_CASE("the geometric loss spans a batch that is large enough to be taken in pieces") {
  const ImagePool pool({Tensor::full({1, 3, 364, 364}, 90, DType::uint8), synthetic_photo(364, 364, 1)},
                       Device::cpu());
  const TrainSettings settings{
      .seed = 1, .loss = "geometric", .scale = 2, .batch = 4, .patch = 364, .sampler = "paper"};
  const auto model = [] {
    auto made = make_model(MsraffnConfig{2, 1, 1, 4}, Random(0));
    made->start_as_identity();
    return made;
  };
  const int threads = thread_count();
  set_thread_count(1);
  Trainer trainer(model(), pool, settings);
  set_thread_count(threads);
  trainer.step();

  Sampler sampler(pool, resolve(settings), false);
  const Batch batch = sampler.make(sampler.plan(0));
  const Variable output = model()->forward(batch.observation);
  const Variable truth(batch.truth);
  const double expected = nn::geometric_loss(output, truth).value().item();
  const double in_pieces = nn::l1_loss(output, truth).value().item() + 3e-3;  // Of one sample each.
  REQUIRE(expected < 0.99 * in_pieces);
  CHECK(std::abs(trainer.report().loss / expected - 1) < 1e-5);
}

TEST_CASE("a step whose loss or gradient is not finite is skipped and counted") {
  for (const auto& [name, value] :
       {std::pair("model.refine.conv.bias", NAN), {"model.tail.bias", INFINITY}}) {
    const auto trainer = small_trainer(shrunk_msraffn, Device::cpu());
    const Tensor bias = trainer->state().at(name);
    const Tensor good = bias.clone();
    const std::vector<float> before = flatten(trainer->model().state());
    bias.fill(value);
    trainer->step();
    bias.copy_from(good);
    CHECK((flatten(trainer->model().state()) == before));
    trainer->step();
    const Trainer::Report report = trainer->report();
    CHECK(report.steps == 2);
    CHECK(report.skipped == 1);
    CHECK(std::isfinite(report.loss));
  }
}

TEST_CASE_FIXTURE(Runs, "the same seed gives the same bytes, even if the run is stopped and resumed") {
  for (const std::string model : {"msraffn-small", "attention-usrnet-tiny"}) {
    CHECK(run(options(model, model)).step == 4);
    CHECK(run(options(model + "-broken", model), 2).step == 2);
    CHECK((weights(model) != weights(model + "-broken")));
    CHECK(go_on(model + "-broken").step == 4);
    CHECK((weights(model) == weights(model + "-broken")));
  }
  RunOptions reseeded = options("reseeded");
  reseeded.settings.seed = 1;
  run(reseeded);
  const auto values = [&](const char* name) {
    return flatten(read_model((folder / name / "model.safetensors").string()).model->state());
  };
  CHECK((values("reseeded") != values("msraffn-small")));
  CHECK(notes.empty());
}

TEST_CASE_FIXTURE(Runs, "an MSRAFFN that starts from one of fewer blocks begins by computing the same") {
  run(options("shallow"));
  RunOptions deep = options("deep");
  deep.init = folder / "shallow/model.safetensors";
  deep.settings.blocks = 5;
  deep.settings.muon_rate = deep.settings.adam_rate = 1e-9;
  run(deep);
  const auto output = [&](const char* name) {
    const NoGrad no_grad;
    const auto model = read_model((folder / name / "model.safetensors").string()).model;
    return model->forward({synthetic_photo(9, 8, 0) / 255, 4}).value();
  };
  CHECK(relative_error(output("deep"), output("shallow")) < 1e-6);
  CHECK(notes.empty());  // No tensor was left out, or left random.
}

TEST_CASE_FIXTURE(Runs, "resuming drops the log's lost rows and notices other images") {
  RunOptions first = options("run");
  first.save_every = 1;
  run(first, 2);
  const std::string log = read_file(folder / "run/log.csv");
  CHECK(log.starts_with("step,loss,skipped,seconds,rate_factor,discriminator_loss,val_psnr,val_ssim\n1,"));
  write_file(folder / "run/log.csv", log + "3,0.5,0\n1");
  add_photo("c.png", 20);
  go_on("run", {{"save_every", "2"}});
  CHECK(read_file(folder / "run/log.csv").starts_with(log));
  CHECK_FALSE(read_file(folder / "run/log.csv").contains("0.5,0"));
  CHECK(noted("not those that the run began with"));
}

TEST_CASE_FIXTURE(Runs, "a run can start from another scale's weights, and records that without paths") {
  run(options("x4"));
  RunOptions next = options("x2");
  next.settings.scale = 2;
  next.init = (folder / "x4/model.safetensors").string();
  run(next);
  CHECK(noted(": upsample.conv.weight\n"));
  const LoadedModel result = read_model((folder / "x2/model.safetensors").string());
  CHECK(result.model->fixed_scale() == 2);
  CHECK(result.training.contains(R"("earlier_training":{)"));
  CHECK(result.training.contains(R"("data":"photos")"));
  CHECK_FALSE(result.training.contains('/'));

  RunOptions other = options("other", "usrnet-tiny");
  other.init = next.init;
  CHECK_ERROR(run(other), "another model than usrnet-tiny");
  CHECK_ERROR(read_model((folder / "x4/checkpoint.safetensors").string()), "got a training checkpoint");
}

TEST_CASE_FIXTURE(Runs, "a run given minutes equals one given the steps that it chose") {
  RunOptions timed = options("timed");
  timed.minutes = 0.002;
  RunOptions counted = options("counted");
  counted.settings.steps = run(timed).steps;
  run(counted);
  const auto state = [&](const char* name) { return flatten(read_checkpoint(folder / name).state); };
  CHECK((state("timed") == state("counted")));
}

TEST_CASE_FIXTURE(Runs, "unusable images are named, and an existing run is left alone") {
  add_photo("small.png", 8);
  write_file(folder / "photos/broken.png", "not an image");
  run(options("run"));
  CHECK(noted("small.png: 11 x 8 pixels is smaller than the 12 a side"));
  CHECK(noted("broken.png"));

  const std::string before = weights("run");
  CHECK_ERROR(run(options("run", "usrnet-tiny")), "already holds a run");
  CHECK((weights("run") == before));

  RunOptions large = options("large");
  large.settings.patch = 96;
  CHECK_ERROR(run(large), "no image to train on");
  CHECK(!std::filesystem::exists(folder / "large"));
  CHECK_ERROR(go_on("large"), "to resume from");
}

TEST_CASE_FIXTURE(Runs, "a diverged run is an error, and leaves no weights") {
  const auto overflowing = starting_model({});
  for (const auto& [name, weight] : overflowing->state()) weight.fill(1e20);
  save_model(folder / "overflowing", *overflowing);
  for (const bool is_finite : {true, false}) {
    RunOptions wild = options(fmt::format("{}", is_finite));
    wild.settings.adam_rate = wild.settings.muon_rate = 10;
    if (!is_finite) wild.init = folder / "overflowing";
    CHECK_ERROR(run(wild), "diverged");
    CHECK(!std::filesystem::exists(wild.out / "model.safetensors"));

    // Also when the first step, which is always sound, has been reported on its own.
    wild.out += "-stepwise";
    wild.save_every = 1;
    CHECK_ERROR(run(wild), "diverged");
    CHECK(read_checkpoint(wild.out).record.steps_done == (is_finite ? 1 : 0));
  }
  CHECK(noted("skipped 1 of the 1 steps"));
}

TEST_CASE("settings that cannot work are named") {
  CHECK_ERROR(resolve({.model = "bicubic"}), "no weights to train");
  CHECK_ERROR(resolve({.model = "usrnet", .patch = 64}), "multiple of 12");
  CHECK(resolve({.model = "usrnet", .scale = 3, .patch = 33}).patch == 33);
  CHECK_ERROR(resolve({.scale = 3, .patch = 32}), "multiple of the scale 3");
  CHECK_ERROR(resolve({.scale = 1}), "scale from 2 to 4");
  CHECK_ERROR(resolve({.steps = 0}), "steps: expected a whole number from 1");
  CHECK_ERROR(resolve({.batch = 60'000}), "batch times accumulate");
  CHECK_ERROR(resolve({.optimizer = "sgd"}), "muon|soap|adam");
  CHECK_ERROR(resolve({.muon_rate = NAN}), "muon_rate");
  CHECK_ERROR(resolve({.detail_weight = 2}), "detail_weight needs the loss high-frequency");
}

TEST_CASE("accumulated passes make the step of one large batch") {
  for (const ModelConfig& config : {ModelConfig(shrunk_msraffn), ModelConfig(shrunk_usrnet)}) {
    const auto whole = small_trainer(config, Device::cpu(), {{"batch", "6"}, {"clip", "0"}});
    const auto parts = small_trainer(config, Device::cpu(), {{"accumulate", "3"}, {"clip", "0"}});
    whole->step();
    parts->step();
    for (const char* moment : {"optimizer.mean", "optimizer.velocity"}) {
      CHECK(relative_error(parts->state().at(moment), whole->state().at(moment)) < 1e-4);
    }
    const Trainer::Report report = parts->report();
    CHECK(report.loss == doctest::Approx(whole->report().loss));
    CHECK(report.skipped == 0);
  }
}

TEST_CASE("a discriminator learns to tell truth from blur, and its two losses keep apart") {
  Discriminator judge(8, 4, Random(0), Device::cpu());
  nn::Adam optimizer(judge.parameters(), {.rate = 0.01});
  Random random(1);
  double loss = 0;
  for (int step = 0; step < 40; ++step) {
    const Tensor truth = random.uniform({4, 3, 8, 8}, 0, 1);
    const Variable output = Variable::leaf(0.5 + 0.1 * (truth - 0.5));
    judge.refine_norms();
    judge.judge(output, truth).generator.backward();
    CHECK((output.take_grad().defined() && !judge.variables()[0].grad().defined()));
    const Variable own = judge.judge(output, truth).discriminator;
    own.backward();
    CHECK(!output.grad().defined());
    optimizer.step();
    loss = own.value().item();
  }
  CHECK(loss < 0.8 * std::log(2));  // Guessing scores log 2.
}

TEST_CASE_FIXTURE(Runs, "the best weights survive worse ones and a resume, and names stay text in the page") {
  const std::string name = "<b>\"&'.png";
  add_photo(name, 27);
  RunOptions worsening = options("run");
  worsening.val = folder / "photos";
  worsening.settings.adam_rate = 0.03;
  run(worsening, 2);
  go_on("run");
  const RunRecord record = read_checkpoint(folder / "run").record;
  REQUIRE(record.best_step <= 2);
  const RunLog log(folder / "run/log.csv", 4);
  for (const LogRow& row : log.rows()) CHECK(row.val_psnr < record.best_psnr + 1e-3);
  const Validation again(find_dataset(worsening.val, 4, {}), record.options.settings, {});
  const auto psnr_of = [&](const char* file) {
    return again.score(*read_model((folder / "run" / file).string()).model, Device::cpu()).psnr;
  };
  CHECK(psnr_of("model.safetensors") == doctest::Approx(record.best_psnr));
  CHECK(psnr_of("last.safetensors") == doctest::Approx(log.rows().back().val_psnr));
  CHECK(noted("also trained on"));

  const std::string page = read_file(folder / "run/report.html");
  CHECK(page.contains("&#60;b&#62;&#34;&#38;&#39;.png"));
  CHECK_FALSE(page.contains("<b>"));
  CHECK_FALSE(page.contains(folder.path().string()));
  CHECK(page.contains("base64,iVBORw0KGgo"));  // PNG's signature.

  add_photo(name, 28);
  go_on("run");
  CHECK(noted("the best weights are chosen anew"));
}

// These files stay as release 0.1.0 wrote them. Every later version must open them whole.
TEST_CASE_FIXTURE(Runs, "a checkpoint and a weights file of format 1 open") {
  const Path released = source_path("tests/sr/format-1");
  create_directory(folder / "run");
  copy(released / "checkpoint.safetensors", folder / "run");
  CHECK(go_on("run").step == 50);
  const nn::State resumed = read_model((folder / "run/model.safetensors").string()).model->state();
  const nn::State saved = read_model((released / "model.safetensors").string()).model->state();
  for (const auto& [name, tensor] : saved) {
    CHECK(relative_error(resumed.at(name), tensor) == 0);
  }
}

TEST_CASE_FIXTURE(Runs, "a checkpoint may lack a setting, but not have an unknown one") {
  run(options("whole"));
  run(options("run"), 1);
  edit_record("run", R"("warmup":30,)", "");
  edit_record("run", R"("ranks":1,)", "");
  go_on("run");
  CHECK((weights("run") == weights("whole")));
  CHECK_ERROR(go_on("run", {{"steps", "9"}}), "keeps its own steps");
  {
    const RunFolder in_use(folder / "run", RunFolder::Mode::resume);
    CHECK_ERROR(go_on("run"), "another srgrad is training");
  }
  edit_record("run", R"("warmup")", R"("cooldown")");
  CHECK_ERROR(go_on("run"), "'cooldown' needs a newer srgrad");
}

TEST_CASE("a name that is not UTF-8 survives a checkpoint, and never becomes another in TOML") {
  const RunOptions options{.data = "caf\xE9"};
  CHECK((decode_checkpoint(encode_checkpoint({{options}})).record.options.data == options.data));
  CHECK(to_toml(options).starts_with("data = 'a name that is not UTF-8'\n"));
}

TEST_CASE("each paper's recipe has none of our additions") {
  const TrainSettings usrnet =
      configure({{"model", "attention-usrnet"}, {"recipe", "paper"}, {"accumulate", "2"}}, 4).settings;
  CHECK((usrnet.adam_rate == 1e-4 && usrnet.batch * 2 * 4 == 128 && usrnet.patch == 96 &&
         usrnet.hyper_rate == 1));
  const TrainSettings msraffn =
      configure({{"model", "msraffn"}, {"recipe", "paper"}, {"scale", "3"}}).settings;
  CHECK((msraffn.adam_rate == 2e-4 && msraffn.patch == 48 * 3 && msraffn.schedule == "halving"));
  CHECK(recipe_notes(usrnet, 4).size() == 1);
  for (const TrainSettings& settings : {usrnet, msraffn}) {
    CHECK((settings.optimizer == "adam" && settings.clip == 0 && settings.average == 0 &&
           settings.warmup == 0));
    CHECK((settings.start == "random" && settings.sampler == "paper"));
  }
  const auto halving = small_trainer(shrunk_msraffn, Device::cpu(),
                                     {{"schedule", "halving"}, {"halve_every", "10"}, {"warmup", "0"}});
  CHECK((halving->rate_factor(9) == 1 && halving->rate_factor(20) == 0.25));
}

TEST_CASE_FIXTURE(Runs, "a TOML file is read as people type it, or its fault is named") {
  const auto read = [&](const std::string& text) {
    write_file(folder / "a.toml", text);
    return configure(read_settings(folder / "a.toml"));
  };
  const TrainSettings typed =
      read("\xEF\xBB\xBFsteps = 1e5\r\nmuon-rate = '0.02' # Higher.\r\nwarmup = 1_000").settings;
  CHECK((typed.steps == 100'000 && typed.muon_rate == 0.02 && typed.warmup == 1000));
  CHECK_ERROR(read("batch_size = 4"), "did you mean 'batch'?");
  CHECK_ERROR(read("optimiser = 'adam'"), "did you mean 'optimizer'?");
  CHECK_ERROR(read("\nbatch = 2.5"), "line 2: batch: expected a whole number");
  CHECK_ERROR(read("batch = [1]"), "batch: expected a number");
  CHECK_ERROR(read("model = msraffn"), "a.toml: line 1");
  CHECK_ERROR(read("[train]\nbatch = 1"), "remove [train]");
  CHECK_ERROR(read("val-every = 1\nval_every = 2"), "set twice");
}

TEST_CASE("the manual has every setting") {
  const std::string manual = read_file(source_path("docs/training.md"));
  RunOptions options;
  for (const Setting& setting : settings_of(options)) {
    CHECK_MESSAGE(manual.contains('`' + setting.flag() + '`'), setting.key);
  }
}

TEST_CASE_FIXTURE(Runs, "an ablated model's file determines it") {
  RunOptions ablated = options("run");
  set_values(settings_of(ablated),
             {{"fusion", "plain"}, {"branches", "2"}, {"block_weights", "separate"}, {"width", "8"}});
  run(ablated);
  CHECK(
      (read_model((folder / "run/model.safetensors").string()).model->config() ==
       ModelConfig(MsraffnConfig{.blocks = 2, .branches = 2, .width = 8, .shared = false, .fusion = false})));
  CHECK((model_config({.model = "usrnet-tiny", .attention = "se", .stages = 2, .width = 8}) ==
         ModelConfig(UsrnetConfig{2, 32, {8, 16, 32, 32}, Attention::se})));
}

}  // namespace srgrad::test
