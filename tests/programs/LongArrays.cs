// Long arrays of each layout. Element i refers to a string of i % 50 + 1 characters, except in gaps.
using System;

namespace LongArrays
{
    struct Mixed { public long Id; public string First, Second; }
    struct Pure { public string First, Second; }
    struct Nested { public Mixed Left; public Mixed Right; }
    class Holder { public string[] Plain; public string[,] Grid; public Mixed[] Mixed; public Pure[] Pure; public Nested[] Nested; }

    static class Program
    {
        const int Length = 3000;
        static Holder Kept;

        static string Text(int i, int gapEvery) =>
            i % gapEvery == 1 || (i >= 1000 && i < 2000) ? null : new string('x', i % 50 + 1);

        static void Main()
        {
            Kept = new Holder
            {
                Plain = new string[Length], Grid = new string[Length / 100, 100],
                Mixed = new Mixed[Length], Pure = new Pure[Length], Nested = new Nested[Length],
            };
            for (int i = 0; i < Length; i++)
            {
                Kept.Plain[i] = Kept.Grid[i / 100, i % 100] = Text(i, 3);
                Kept.Pure[i] = new Pure { First = Text(i, 3), Second = Text(i, 7) };
                Kept.Nested[i].Left = Kept.Nested[i].Right = Kept.Mixed[i] = new Mixed { Id = i, First = Text(i, 3), Second = Text(i, 7) };
            }
            Console.WriteLine("ready");
            Console.ReadLine();
        }
    }
}
