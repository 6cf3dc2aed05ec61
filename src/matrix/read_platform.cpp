
#include "ci_driver/base/size.hpp"
#include "reader.hpp"

namespace ci_driver::matrix {
namespace {

bool is_gpu_target(std::string_view name) {
  const std::size_t prefix = 3;
  return (name.starts_with("gfx") || name.starts_with("sm_")) && name.size() > prefix &&
         is_digit(name[prefix]) && is_word(name.substr(prefix), "");
}

void read_gpu(Reader& reader, Fields& fields, Platform& platform) {
  const Node* gpu = fields.take("gpu");
  const Node* count = fields.take("gpus");
  const Node* memory = fields.take("gpu-memory");
  platform.has_unmanaged_gpus = count && count->text == "unmanaged";
  if (gpu && !gpu->is_null()) {
    if (reader.read(*gpu, platform.gpu) && !is_gpu_target(*platform.gpu)) {
      reader.wrong_type(*gpu, "a GPU target", "write it like gfx942 or sm_90");
    }
    if (platform.has_unmanaged_gpus) {
      reader.diagnostics.error(count->span, "'gpus: unmanaged' cannot go with 'gpu'",
                               "ci-driver checks and leases the GPU that 'gpu' names; remove one");
    }
    platform.gpus = 1;
  } else if (!fields.has_typo_of("gpu")) {
    if (!platform.has_unmanaged_gpus) {
      fields.forbid("gpus", "can only be 'unmanaged' without 'gpu'");
    }
    fields.forbid("gpu-memory", "means nothing without 'gpu'");
  }
  if (count && platform.gpus > 0 && !platform.has_unmanaged_gpus) {
    reader.read_count(*count, 1, 256, platform.gpus);
  }
  if (memory) {
    platform.gpu_memory = parse_size(memory->text);
    if (!platform.gpu_memory) {
      reader.wrong_type(*memory, "a size", "write it like 512M or 16G");
    }
  }
}

void read_container(Reader& reader, const Node& node, Node& container) {
  if (node.is_scalar()) {
    container["image"] = node;
    return;
  }
  container = node;
  Fields fields(reader, node, "'container'", node.span);
  for (const Node* text : {fields.require("image"), fields.take("options")}) {
    if (text && !text->is_scalar()) {
      reader.wrong_type(*text, "text");
    }
  }
  for (const char* key : {"credentials", "env", "ports", "volumes"}) {
    std::ignore = fields.take(key);
  }
  fields.finish();
}

/// `false` is how a person turns a runner back on without losing the line.
void read_disabled(Reader& reader, const Node& node, Platform& platform) {
  if (!node.is_boolean()) {
    reader.read(node, platform.disabled);
  } else if (node.text == "true") {
    platform.disabled = "no reason given";
  }
}

}  // namespace

Platform read_platform(Reader& reader, const yaml::Entry& entry) {
  Platform platform;
  platform.name = entry.name;
  platform.span = entry.name_span;
  Fields fields(reader, entry.value, fmt::format("platform '{}'", entry.name), entry.name_span);
  if (const Node* runs_on = fields.require("runs-on")) {
    reader.read_runs_on(*runs_on, platform.runs_on);
  }
  read_gpu(reader, fields, platform);
  if (const Node* arch = fields.take("arch")) {
    const Strings known{"x86_64", "aarch64", "arm64", "riscv64", "ppc64le", "s390x"};
    platform.arch = reader.one_of(*arch, "architecture", known).value_or(platform.arch);
  }
  fields.read("tags", platform.tags);
  fields.read("vars", platform.vars);
  fields.read("env", platform.env, &Reader::merge_env);
  if (const Node* container = fields.take("container")) {
    read_container(reader, *container, platform.container);
  }
  fields.read("setup", platform.setup, &Reader::read_action_steps);
  if (const Node* disabled = fields.take("disabled")) {
    read_disabled(reader, *disabled, platform);
  }
  fields.read("cost", platform.cost);
  fields.finish();
  return platform;
}

}  // namespace ci_driver::matrix
