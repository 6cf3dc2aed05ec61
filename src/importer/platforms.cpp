#include "platforms.hpp"

#include "ci_driver/importer/labels.hpp"

namespace ci_driver::importer {
namespace {

/// The labels that say more of a runner than GitHub's own do.
std::string telling_labels(Strings labels) {
  const auto is_telling = [](const std::string& label) {
    return !has(Strings{"self-hosted", "linux", "x64"}, lower_ascii(label));
  };
  prefer(labels, is_telling);
  return labels.size() == 1 && is_word(labels[0], "._-") && labels[0].size() <= 32
             ? lower_ascii(labels[0])
             : as_name(join(labels, " "));
}

Strings names_for_platform(const Strings& labels, const Machine& machine, const Node& container,
                           const std::string& job) {
  std::string image = container.is_map() ? member(container, "image").text : container.text;
  image = image.substr(0, image.find('@'));
  image = image.substr(image.rfind('/') + 1);
  const std::string own = telling_labels(labels);
  if (machine.gpu) {
    const std::string& name = machine.gpu->name;
    const std::string sized =
        machine.gpu->count > 1 ? fmt::format("{}x{}", name, machine.gpu->count) : name;
    return {sized, image.empty() ? own : sized + "-" + as_name(image.substr(0, image.find(':')))};
  }
  if (!image.empty()) {
    return {as_name(image.substr(0, image.find(':'))), as_name(image), as_name(job) + "-container"};
  }
  return machine.is_hosted ? Strings{"cpu", own} : Strings{own};
}

}  // namespace

Strings labels_of(const Node& runs_on) {
  return lines_of(all_text(runs_on));
}

std::string Platforms::name_for(const Node& runs_on, const Node& container,
                                const std::string& job) {
  for (const auto& [name, span, platform] : m_platforms.entries) {
    if (labels_of(member(platform, "runs-on")) == labels_of(runs_on) &&
        member(platform, "container") == container) {
      return name;
    }
  }
  const Strings labels = labels_of(runs_on);
  const Machine machine = machine_of(labels);
  if (machine.is_foreign || labels.empty()) {
    throw Inexact("it runs on `{}`, and cells run on Linux for x86-64", join(labels, ", "));
  }
  std::string name = m_names.claim(names_for_platform(labels, machine, container, job));
  Node& platform = m_platforms[name] = compact({});
  platform["runs-on"] = runs_on.is_map() ? runs_on : one_or_list(labels);
  platform["runs-on"].layout.above.clear();
  if (machine.gpu) {
    platform["gpu"] = Node::of(machine.gpu->target);
    if (machine.gpu->count > 1) {
      platform["gpus"] = Node::literal(std::to_string(machine.gpu->count));
    }
  } else if (!machine.is_hosted) {
    platform["gpus"] = Node::of("unmanaged");
  }
  if (!container.is_null()) {
    platform["container"] = container;
  }
  return name;
}

}  // namespace ci_driver::importer
