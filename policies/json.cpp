#include "policies/json.h"

namespace dropcast {

std::string json_text(const Json& value) {
  return value.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace dropcast
