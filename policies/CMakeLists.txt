add_library(dropcast_policies STATIC
  einsum.cpp explanation.cpp fusible.cpp json.cpp line_rule.cpp lookup.cpp scaling.cpp
  module_rule.cpp operator_groups.cpp options.cpp policy.cpp scalars.cpp text.cpp user_rules.cpp)
target_link_libraries(dropcast_policies PUBLIC dropcast_headers)
