#include "policies/text.h"

#include <random>

#include "policies/json.h"
#include "tests/cpp/catch.h"

using dropcast::Json;

TEST_CASE("text stays text in JSON") {
  REQUIRE(dropcast::json_string("a\"\\\n\xC3\xA9") == "\"a\\\"\\\\\\n\xC3\xA9\"");
  REQUIRE(dropcast::json_string("a\xFFz") == "\"a\xEF\xBF\xBDz\"");
  std::mt19937 random(1);
  constexpr std::string_view kLetters = "\"\\\n\r\t,: {}[]a";
  for (int i = 0; i < 1000; ++i) {
    std::string text;
    while (random() % 8 != 0) text += kLetters[random() % kLetters.size()];
    const Json value{{text, {text, 1, Json::object()}}, {"name", text}};
    const std::string written = dropcast::json_text(value);
    REQUIRE(written.find('\n') == std::string::npos);
    REQUIRE(Json::parse(written) == value);
  }
}

TEST_CASE("each byte that cannot be shown becomes one question mark") {
  REQUIRE(dropcast::printable("caf\xC3\xA9 \xF0\x9F\x98\x80.py") ==
          "caf\xC3\xA9 \xF0\x9F\x98\x80.py");
  REQUIRE(dropcast::printable("a\x1B[0m\x7F\n") == "a?[0m??");
  REQUIRE(dropcast::printable("caf\xE9.py") == "caf?.py");
  REQUIRE(dropcast::printable("\xC0\xAF|\xF4\x90\x80\x80|\xE2\x82") == "??|????|??");
  REQUIRE(dropcast::printable("\xED\xA0\x80") == "???");
}
