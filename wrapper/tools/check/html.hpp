// Writing HTML and XML, and the style of the report's page.
#pragma once

#include <string>

namespace check::html {

// Returns `text` as the content or a quoted attribute of an element. Any bytes at all stay text.
std::string escaped(const std::string& text);

// `content` and `attributes` are markup, so any text in them must be escaped already.
std::string element(const char* tag, const std::string& content,
                    const std::string& attributes = "");

// Returns a whole document. `title` is text, and `body` is markup.
std::string page(const std::string& title, const std::string& body);

}  // namespace check::html
