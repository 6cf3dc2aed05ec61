#pragma once

#include "ci_driver/store/remote.hpp"

namespace ci_driver::store {

[[nodiscard]] std::shared_ptr<const Remote> open_folder_remote(fs::path root);
/// `s3://BUCKET/PREFIX`, with its settings.
[[nodiscard]] std::shared_ptr<const Remote> open_bucket(std::string_view address, S3Access access);
[[nodiscard]] std::shared_ptr<const Remote> open_web_server(std::string_view url);

}  // namespace ci_driver::store
