#include "policies/einsum.h"

#include <algorithm>
#include <string>

#include "policies/text.h"

namespace dropcast {

std::vector<std::vector<int64_t>> summed_by_einsum(std::string_view equation) {
  std::string text(equation);
  std::erase(text, ' ');
  const std::string_view inputs = std::string_view(text).substr(0, text.find("->"));
  // With no arrow, every label that is shared is summed.
  const std::string_view output = std::string_view(text).substr(inputs.size());

  std::vector<std::vector<int64_t>> summed;
  for (const std::string_view labels : split(inputs, ',')) {
    std::vector<int64_t>& dimensions = summed.emplace_back();
    for (size_t i = 0; i < labels.size(); ++i) {
      const char label = labels[i];
      const bool is_shared = std::ranges::count(inputs, label) > std::ranges::count(labels, label);
      if (label == '.' || !is_shared || output.find(label) != std::string_view::npos) continue;
      dimensions.push_back(static_cast<int64_t>(i) -
                           (i > labels.find('.') ? std::ssize(labels) : 0));
    }
  }
  return summed;
}

bool sums_one_operand_alone(std::string_view equation) {
  const size_t arrow = std::min(equation.find("->"), equation.size());
  const std::vector<std::string_view> operands = split(equation.substr(0, arrow), ',');
  return std::ranges::any_of(equation.substr(0, arrow), [&](char label) {
    const auto has_it = [&](std::string_view labels) { return labels.find(label) != labels.npos; };
    // With no arrow, a label is summed if it is repeated.
    const bool is_kept = arrow < equation.size()
                             ? has_it(equation.substr(arrow))
                             : label == '.' || std::ranges::count(equation, label) == 1;
    return label != ' ' && !is_kept && std::ranges::count_if(operands, has_it) == 1;
  });
}

}  // namespace dropcast
