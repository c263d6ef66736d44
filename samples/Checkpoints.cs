// Marks its own phases and asks for snapshots. Compile it together with Heapdb.cs.
// Input: "mark NAME", "keep COUNT", "snapshot LABEL [full] [gc]" or "loaded".
using System;
using System.Collections.Generic;
using System.Linq;

namespace Shop
{
    class Visitor { }

    static class Checkpoints
    {
        static readonly List<Visitor> visitors = new List<Visitor>();

        static object Serve(string[] words)
        {
            switch (words[0])
            {
                case "mark":
                    Heapdb.Checkpoint(words[1]);
                    return "marked";
                case "keep":
                    for (int i = int.Parse(words[1]); i > 0; i--)
                        visitors.Add(new Visitor());
                    return visitors.Count;
                case "snapshot":
                    return Heapdb.Snapshot(words[1], full: words.Contains("full"), gc: words.Contains("gc"));
                default:
                    return Heapdb.IsLoaded;
            }
        }

        static void Main()
        {
            Heapdb.Checkpoint("Started");
            Console.WriteLine("ready");
            for (string line; (line = Console.ReadLine()) != null;)
                Console.WriteLine(Serve(line.Split(' ')));
        }
    }
}
