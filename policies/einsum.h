// Reads einsum's equations.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace dropcast {

// For each operand, the dimensions that it shares with another and that the result lacks. Those
// after an ellipsis are negative. Nonsense is left for the operator to complain of.
std::vector<std::vector<int64_t>> summed_by_einsum(std::string_view equation);

// Whether it sums over a label that only one operand has.
bool sums_one_operand_alone(std::string_view equation);

}  // namespace dropcast
