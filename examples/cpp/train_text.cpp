// Trains a character-level LSTM on a text file, in fp32 and then with dropcast.
#include <dropcast.h>
#include <torch/cuda.h>
#include <torch/nn/modules/embedding.h>
#include <torch/nn/modules/linear.h>
#include <torch/nn/modules/rnn.h>
#include <torch/optim/adam.h>
#include <torch/utils.h>

#include <fstream>
#include <iostream>
#include <iterator>
#include <vector>

namespace {

constexpr int64_t kVocabulary = 256;
constexpr int64_t kLength = 32;
constexpr int kSteps = 300;
constexpr int kAveragedSteps = 50;

struct LanguageModel : torch::nn::Module {
  explicit LanguageModel(int64_t width)
      : tokens(register_module("tokens", torch::nn::Embedding(kVocabulary, width))),
        lstm(register_module("lstm", torch::nn::LSTM(width, width))),
        head(register_module("head", torch::nn::Linear(width, kVocabulary))) {}

  torch::Tensor forward(const torch::Tensor& ids) { return head(std::get<0>(lstm(tokens(ids)))); }

  torch::nn::Embedding tokens;
  torch::nn::LSTM lstm;
  torch::nn::Linear head;
};

// Ordinary fp32 training. Returns the mean loss of the last steps.
double train(const torch::Tensor& text) {
  torch::manual_seed(0);
  LanguageModel model(text.is_cuda() ? 256 : 32);
  model.to(text.device());
  torch::optim::Adam optimizer(model.parameters(), 3e-3);
  const int64_t batch = text.is_cuda() ? 128 : 8;
  const torch::Tensor offsets = torch::arange(kLength + 1, text.options()).unsqueeze(1);
  double total = 0;
  for (int step = 0; step < kSteps; ++step) {
    const torch::Tensor starts = torch::randint(text.size(0) - kLength, {batch}, text.options());
    const torch::Tensor window = text.index({offsets + starts});
    const torch::Tensor logits = model.forward(window.slice(0, 0, -1));
    const torch::Tensor loss =
        torch::cross_entropy_loss(logits.flatten(0, 1), window.slice(0, 1).flatten());
    optimizer.zero_grad();
    loss.backward();
    optimizer.step();
    if (step >= kSteps - kAveragedSteps) total += loss.item<double>();
  }
  return total / kAveragedSteps;
}

int run(const char* path, const std::string& device) {
  std::ifstream file(path, std::ios::binary);
  const std::vector<uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
  if (bytes.size() <= kLength) {
    std::cerr << path << " is missing or too short: name a text file of some kilobytes\n";
    return 2;
  }
  const torch::Tensor text = torch::tensor(bytes).to(torch::Device(device), torch::kLong);

  std::cout << "fp32 loss " << train(text) << '\n';
  dropcast::enable("auto", device.c_str());
  std::cout << "dropcast loss " << train(text) << '\n';
  dropcast::disable();
  std::cout << dropcast::report() << '\n';
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    std::cerr << "usage: train_text TEXT_FILE [cuda|cpu]\n";
    return 2;
  }
  try {
    return run(argv[1], argc > 2 ? argv[2] : torch::cuda::is_available() ? "cuda" : "cpu");
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
