#include "policies/settings/user_rules.h"

#include <array>
#include <random>

#include "tests/cpp/catch.h"

using dropcast::Rule;
using dropcast::UserRules;

TEST_CASE("an operator has many spellings") {
  for (const char* name :
       {"softmax", "aten::softmax", "torch.softmax", " F.SoftMax\t", "torch.nn.functional.softmax",
        "torch.ops.aten.softmax.int", "at::softmax", "torch::softmax", "\"aten::softmax\"",
        "`softmax`", "“softmax”"}) {
    const UserRules rules = UserRules::from_setting(std::string(name) + "=KEEP");
    REQUIRE(rules.find({"aten", "softmax", "int"}) == Rule::keep);
    REQUIRE_FALSE(rules.find({"mine", "softmax", "int"}));
  }
  REQUIRE(UserRules::from_setting("torch.linalg.inv=keep").find({"aten", "linalg_inv", ""}));
}

TEST_CASE("quotes may stand around a rule, a side or a list") {
  for (const char* text : {"\"aten::mm=keep\"", "'mm' = 'keep'", "\"exp=fp32,mm=keep,\""}) {
    REQUIRE(UserRules::from_setting(text).find({"aten", "mm", ""}) == Rule::keep);
  }
}

TEST_CASE("a rule is unused until its operator is called") {
  const UserRules rules = UserRules::from_setting("add=keep,at::nonsense=fp32,atn::add=fp32");
  rules.check_aten_names(std::array<std::string, 1>{"add"});
  rules.note_call({"aten", "add_", "Tensor"});
  REQUIRE(rules.unused() == std::vector<std::string>{"at::nonsense", "atn::add"});
}

TEST_CASE("modules and classes are named as code has them") {
  const UserRules rules = UserRules::from_setting(
      "Module: layers[0]['MLP'] =fp32, class:torch.nn.RMSNorm=lower, module::op=keep");
  REQUIRE(rules.by_module().size() == 2);
  REQUIRE(rules.by_module()[0].pattern == "layers.0.mlp");
  REQUIRE((rules.by_module()[1].is_for_class && rules.by_module()[1].pattern == "rmsnorm"));
  REQUIRE(rules.find({"module", "op", ""}) == Rule::keep);
  REQUIRE(mentions(complaint([] { UserRules::from_setting("module:=fp32"); }), "has no name"));
  REQUIRE(mentions(complaint([] { UserRules::from_setting("./=fp32"); }), "names no folder"));
}

TEST_CASE("an overload wins over its operator, and a later rule over an earlier one") {
  const UserRules rules = UserRules::from_setting("add.Tensor=keep,add=lower,add=fp32");
  REQUIRE(rules.find({"aten", "add", "Tensor"}) == Rule::keep);
  REQUIRE(rules.find({"aten", "add", "out"}) == Rule::fp32);
  REQUIRE(rules.find({"aten", "add_", "Scalar"}) == Rule::fp32);
}

TEST_CASE("mistakes are reported with their line") {
  const auto parsing = [](const char* text) {
    return complaint([&] {
      UserRules::parse(text, "rules.txt").check_aten_names(std::array<std::string, 2>{"mm", "exp"});
    });
  };
  REQUIRE(parsing("\xEF\xBB\xBFmm=keep # why\r\n\r\nmine::op=fp32").empty());
  REQUIRE(mentions(parsing("mm=keep\n\nexp"), "rules.txt, line 3: \"exp\" is not a rule"));
  REQUIRE(mentions(parsing("#\rexp=fp64"), "line 2: unknown rule \"fp64\""));
  REQUIRE(mentions(parsing("epx=fp32"), "nearest valid name is exp"));
}

TEST_CASE("rules by line match whole parts of a path, and the narrowest wins") {
  const UserRules rules = UserRules::from_setting(
      "net/model.py:12=keep, ./Model.py : 10-20=lower, model.py=fp32, a?b.py=promote");
  const auto rule_at = [&](const char* path, int line) -> std::optional<Rule> {
    const dropcast::LineRule* const found = rules.find(path, [&] { return line; });
    return found == nullptr ? std::nullopt : std::optional(found->rule);
  };
  REQUIRE(rule_at("/job/net/model.py", 12) == Rule::keep);
  REQUIRE(rule_at("/job/subnet/model.py", 12) == Rule::lower);
  REQUIRE(rule_at("model.py", 21) == Rule::fp32);
  REQUIRE(rule_at("/job/a,b.py", 1) == Rule::promote);
  REQUIRE_FALSE(rule_at("/job/my_model.py", 12));
  for (const char* bad :
       {"m.py:0=fp32", "m.py:=fp32", "m.py:9-3=fp32", "m.py:1x=fp32", "m.py:99999999999=fp32"}) {
    REQUIRE(mentions(complaint([&] { UserRules::from_setting(bad); }), "names no lines"));
  }
}

TEST_CASE("a rule that is printed for any path matches that path") {
  std::mt19937 random(5);
  for (int round = 0; round < 5000; ++round) {
    std::string name;
    for (unsigned count = 1 + random() % 6; count > 0; --count) {
      const char letter = static_cast<char>(1 + random() % 255);
      name += letter == '/' ? ':' : letter;
    }
    name += ".py";
    const UserRules rules = UserRules::from_setting(dropcast::path_in_a_rule(name) + ":7=fp32");
    REQUIRE(rules.find("/job/" + name, [] { return 7; }) != nullptr);
  }
}

TEST_CASE("a rule for a notebook's cell holds after a restart") {
  const auto reaches = [](const char* suggested_for, const char* later_path) {
    const std::string rule = dropcast::lasting_name_of_cell(suggested_for).value() + ":7=fp32";
    return UserRules::from_setting(rule).find(later_path, [] { return 7; }) != nullptr;
  };
  REQUIRE(reaches("/tmp/ipykernel_41/123.py", "/var/tmp/ipykernel_975/123.py"));
  REQUIRE_FALSE(reaches("/tmp/ipykernel_41/123.py", "/tmp/ipykernel_41/9123.py"));
  REQUIRE(reaches("<ipython-input-3-0a1b2c>", "<ipython-input-12-0a1b2c>"));
  REQUIRE_FALSE(reaches("<ipython-input-3-0a1b2c>", "<ipython-input-3-ffffff>"));
  REQUIRE_FALSE(dropcast::lasting_name_of_cell("/job/ipykernel_tools/model.py"));
  REQUIRE_FALSE(dropcast::lasting_name_of_cell("/job/ipykernel_5/models/model.py"));
}

TEST_CASE("pasted spaces and dashes count as plain ones") {
  constexpr std::array kBlanks{" ",      "\t",     "\u00A0", "\u2009",
                               "\u200B", "\u202F", "\u3000", "\uFEFF"};
  std::mt19937 random(6);
  for (int round = 0; round < 500; ++round) {
    std::string text;
    for (const char* const piece : {"my\u00A0job.py", ":", "10", "\u2013", "20", "=", "keep", ",",
                                    "mm", "=", "fp32", "\n", "#"}) {
      text += kBlanks.at(random() % kBlanks.size()) + std::string(piece);
    }
    const UserRules rules = UserRules::parse(text, "text");
    REQUIRE(rules.describe() == "aten::mm=fp32,");
    REQUIRE(rules.find("/my job.py", [] { return 20; }) != nullptr);
    REQUIRE(rules.find("/my\u00A0job.py", [] { return 10; }) != nullptr);
  }
}

TEST_CASE("an endless file or a folder is refused") {
  REQUIRE(mentions(complaint([] { UserRules::from_setting("@/dev/zero"); }), "over 1 MB"));
  REQUIRE(mentions(complaint([] { UserRules::from_setting("@/"); }), "cannot read /"));
}

TEST_CASE("random text parses or is refused with a line number") {
  constexpr std::array kPieces{"mm",         "=",     "fp32",    ",",     "\n", "#",  "::", ".",
                               "torch.ops.", " ",     "\xFF",    "m.py",  ":",  "12", "-",  "../",
                               "\r",         "=keep", "module:", "class", "/",  "\"", "["};
  std::mt19937 random(4);
  int accepted = 0;
  for (int round = 0; round < 20000; ++round) {
    std::string text;
    for (unsigned count = random() % 7; count > 0; --count)
      text += kPieces.at(random() % kPieces.size());
    const std::string message = complaint([&] { UserRules::parse(text, "text"); });
    REQUIRE((message.empty() || message.starts_with("text, line ")));
    accepted += message.empty() ? 1 : 0;
  }
  REQUIRE(accepted > 0);
}
