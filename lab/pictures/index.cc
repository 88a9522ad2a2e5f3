// One C++ file, which takes longer to compile than the C files beside it.
#include <iostream>
#include <map>
#include <string>

int main()
{
    std::map<std::string, int> counts;
    for (std::string word; std::cin >> word;)
        counts[word]++;
    for (const auto &[word, count] : counts)
        std::cout << count << ' ' << word << '\n';
}
