// Leaks a little for each line that it reads. After the line "all" it leaks until it crashes.
using System;
using System.Collections.Generic;

namespace Exhausting
{
    internal sealed class Receipt
    {
        public byte[] Scan { get; } = new byte[1000];
    }

    internal static class Archive
    {
        private static readonly List<Receipt> Receipts = new List<Receipt>();

        public static void Keep(int count)
        {
            for (int i = 0; i < count; i++)
            {
                Receipts.Add(new Receipt());
            }
        }
    }

    internal static class Program
    {
        private static void Main()
        {
            Console.WriteLine("ready");
            for (string line; (line = Console.ReadLine()) != null;)
            {
                Archive.Keep(line == "all" ? int.MaxValue : int.Parse(line));
                Console.WriteLine("kept");
            }
        }
    }
}
