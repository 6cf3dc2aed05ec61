#include "ci_driver/store/remote.hpp"

#include "remotes.hpp"

namespace ci_driver::store {

std::shared_ptr<const Remote> open_remote(const std::string& address, const S3Access& access) {
  if (address.starts_with('/')) {
    return open_folder_remote(address);
  }
  return address.starts_with("s3://") ? open_bucket(address, access) : open_web_server(address);
}

}  // namespace ci_driver::store
