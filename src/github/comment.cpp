#include "ci_driver/github/comment.hpp"

#include <span>

#include "calls.hpp"
#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/log.hpp"
#include "payloads.hpp"

namespace ci_driver::github {
namespace {

using Age = std::pair<std::uint64_t, std::uint64_t>;

struct Comment {
  std::uint64_t id;
  std::string author;
  std::string body;

  /// The run and attempt in its marker.
  [[nodiscard]] Age age() const {
    const Strings marker = words(first_line(body), " =");
    const auto number = [&](std::size_t at) {
      return at < marker.size() ? parse_unsigned(marker[at]).value_or(0) : 0;
    };
    return {number(4), number(6)};
  }
};

Comment read_comment(const Json& json) {
  return {number_at(json, "id"), text_at(json, "user/login"),
          replace_all(text_at(json, "body"), "\r\n", "\n")};
}

/// The token's login. A workflow's own token is not allowed to ask for it.
std::string own_login(const Rest& rest) {
  try {
    return text_at(body_of(send(rest, "GET", rest.api_url + "/user")), "login");
  } catch (const InfraError&) {
    return "github-actions[bot]";
  }
}

/// GitHub asks for a second between writes, on pain of its secondary rate limit.
http::Response write(const Rest& rest, const std::string& method, const std::string& url,
                     const Json& body = {}) {
  static std::optional<Stopwatch> since_last;
  if (since_last) {
    sleep_unless_interrupted(std::chrono::seconds(1) - since_last->elapsed());
  }
  http::Response response = send(rest, method, url, body);
  since_last.emplace();
  return response;
}

class Writer {
public:
  Writer(const Rest& rest, std::uint64_t pull_request, const StickyComment& comment)
      : m_rest(rest),
        m_path(fmt::format("/issues/{}/comments", pull_request)),
        m_marker(fmt::format("<!-- ci-driver {} ", comment.topic)),
        m_wanted{0, own_login(rest),
                 fmt::format("{}run={} attempt={} -->\n{}", m_marker, comment.run, comment.attempt,
                             trim(comment.markdown))} {}

  Posted post(bool may_create) {
    if (const std::vector<Comment> ours = find_ours(); !ours.empty()) {
      return settle(ours);
    }
    if (!may_create) {
      return Posted::left_out;
    }
    // The reply says for certain who the writer is, and a second look shows a race.
    m_wanted.author = read_comment(body_of(write(m_rest, "POST", url_of(m_rest, m_path),
                                                 {{"body", m_wanted.body}})))
                          .author;
    const std::vector<Comment> ours = find_ours();
    return ours.size() > 1 && settle(ours) == Posted::outdated ? Posted::outdated : Posted::created;
  }

private:
  [[nodiscard]] std::vector<Comment> find_ours() const {
    std::vector<Comment> comments = all_items(m_rest, m_path, "", read_comment);
    std::erase_if(comments, [&](const Comment& comment) {
      return comment.author != m_wanted.author || !comment.body.starts_with(m_marker);
    });
    std::ranges::sort(comments, {}, &Comment::id);
    return comments;
  }

  [[nodiscard]] std::string url_for(const Comment& comment) const {
    return url_of(m_rest, fmt::format("/issues/comments/{}", comment.id));
  }

  /// Every writer keeps the oldest comment and gives it the newest run's text, so racing writers
  /// agree.
  [[nodiscard]] Posted settle(const std::vector<Comment>& ours) const {
    const Comment& newest = *std::ranges::max_element(ours, {}, &Comment::age);
    const bool is_outdated = newest.age() > m_wanted.age();
    const std::string& body = is_outdated ? newest.body : m_wanted.body;
    const bool differs = trim(ours.front().body) != trim(body);
    if (differs) {
      std::ignore = write(m_rest, "PATCH", url_for(ours.front()), {{"body", body}});
    }
    for (const Comment& extra : std::span(ours).subspan(1)) {
      try {
        std::ignore = write(m_rest, "DELETE", url_for(extra));
      } catch (const InfraError& error) {
        log::debug("{}", error.what());  // The other writer was quicker.
      }
    }
    if (is_outdated) {
      return Posted::outdated;
    }
    return differs ? Posted::updated : Posted::unchanged;
  }

  const Rest& m_rest;
  std::string m_path;
  std::string m_marker;
  Comment m_wanted;
};

}  // namespace

Posted post(const Rest& rest, std::uint64_t pull_request, const StickyComment& comment) {
  return Writer(rest, pull_request, comment).post(!comment.only_replaces);
}

}  // namespace ci_driver::github
