// A target for the tests of ps, collect and record. It keeps a list of 1,000 links and obeys:
//   links N    adds N links        gc N     collects the young generation N times
//   touch MB   keeps that much     exit N   ends with that status
//   env NAME   prints a variable   pid      prints its process id
using System;
using System.Collections.Generic;

class Link
{
    public Link Next;
}

static class Recorded
{
    static Link head;
    static readonly List<byte[]> ballast = new List<byte[]>();
    public static string Text = new string('\u00e9', 3) + "\U0001F600 kept";

    static void AddLinks(int count)
    {
        for (int i = 0; i < count; i++)
            head = new Link { Next = head };
    }

    static string Obey(string verb, string argument)
    {
        switch (verb)
        {
            case "links":
                AddLinks(int.Parse(argument));
                break;
            case "gc":
                for (int i = int.Parse(argument); i > 0; i--)
                    GC.Collect(0);
                break;
            case "touch":
                var bytes = new byte[int.Parse(argument) << 20];
                for (int i = 0; i < bytes.Length; i += 1024)
                    bytes[i] = 1;
                ballast.Add(bytes);
                break;
            case "exit":
                Environment.Exit(int.Parse(argument));
                break;
            case "env":
                return Environment.GetEnvironmentVariable(argument);
            case "pid":
                return System.IO.File.ReadAllText("/proc/self/stat").Split(' ')[0];
        }
        return "done";
    }

    static void Main()
    {
        AddLinks(1000);
        Console.WriteLine(Text.Length > 0 ? "ready" : "");
        for (string line; (line = Console.ReadLine()) != null;)
        {
            string[] words = line.Split(' ');
            Console.WriteLine(Obey(words[0], words[words.Length - 1]));
        }
    }
}
