#include "ci_driver/observe/watcher.hpp"
