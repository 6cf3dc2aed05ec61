#include "ci_driver/cli/main.hpp"

int main(int argc, char** argv, char** environment) {
  return ci_driver::cli::main(argc, argv, environment);
}
