#include "ci_driver/base/variables.hpp"

#include "ci_driver/base/strings.hpp"

namespace ci_driver {
namespace {

constexpr std::string_view k_harmless = R"(
  _ PWD OLDPWD SHLVL PS1 PS2 PS3 PS4 PROMPT_COMMAND HIST* MAIL MOTD_SHOWN STARSHIP_* ATUIN_*
  TERM TERM_* TERMINFO COLORTERM COLORFGBG COLUMNS LINES NO_COLOR CLICOLOR* FORCE_COLOR LS_COLORS
  EDITOR VISUAL PAGER LESS* MANPAGER BROWSER
  SSH_* GPG_* DBUS_* XDG_SESSION_* XDG_VTNR XDG_SEAT XAUTHORITY WINDOW WINDOWID TMUX* STY ZELLIJ*
  VSCODE_* KITTY_* KONSOLE_* GNOME_TERMINAL_* ALACRITTY_* WEZTERM_* ITERM_* VTE_VERSION WT_*
  WSL_INTEROP INVOCATION_ID JOURNAL_STREAM RUNNER_NAME SYSTEMD_EXEC_PID
  GIT_ASKPASS GIT_EDITOR GIT_PAGER GIT_EXEC_PATH GIT_PREFIX GIT_AUTHOR_* GIT_COMMITTER_*
  GITHUB_ENV GITHUB_PATH GITHUB_OUTPUT GITHUB_STEP_SUMMARY
  CI_DRIVER_HOME CI_DRIVER_STORE CI_DRIVER_STORE_SIZE CI_DRIVER_MATRIX CI_DRIVER_DISABLE
  CI_DRIVER_ASSETS CI_DRIVER_PROBE_TIMEOUT CI_DRIVER_MEMORY_WAIT CI_DRIVER_ID CI_DRIVER_NEEDS
  CI_DRIVER_WATCH_ALL CI_DRIVER_UNPASSED
)";

constexpr std::string_view k_compiler_settings = R"(
  *FLAGS *FLAGS_APPEND CC CXX CPP FC AS AR LD NM RANLIB STRIP OBJCOPY LIBS LDLIBS LDSHARED
  CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_RUN_PATH COMPILER_PATH GCC_EXEC_PREFIX
  CCC_OVERRIDE_OPTIONS PKG_CONFIG_PATH PKG_CONFIG_LIBDIR CONFIG_SITE DESTDIR MAKEFILES CMAKE_*
  CUDACXX CUDAHOSTCXX CUDAARCHS HIPCXX HIPHOSTCXX TORCH_CUDA_ARCH_LIST PYTORCH_ROCM_ARCH
  AMDGPU_TARGETS GPU_TARGETS GPU_ARCHS BASH_ENV
)";

/// These only say how fast or how loudly to build.
constexpr std::string_view k_pace_settings = R"(
  CMAKE_BUILD_PARALLEL_LEVEL CMAKE_*_LAUNCHER CMAKE_COLOR_DIAGNOSTICS CMAKE_EXPORT_COMPILE_COMMANDS
)";

bool is_among(std::string_view name, std::string_view patterns) {
  return std::ranges::any_of(
      words(patterns), [&](const std::string& pattern) { return matches_wildcard(pattern, name); });
}

}  // namespace

bool is_harmless_variable(std::string_view name) {
  return is_among(name, k_harmless);
}

bool steers_compilers(std::string_view name, std::string_view value) {
  if (name == "MAKEFLAGS") {  // Mostly `-j`, but it can set any of make's variables.
    return contains(value, "=");
  }
  return is_among(name, k_compiler_settings) && !is_among(name, k_pace_settings);
}

}  // namespace ci_driver
