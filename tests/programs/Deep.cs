// One instance each of classes whose names are too deep or too long to be spelled out.
using System;
using System.Collections.Generic;

namespace Deep
{
    internal sealed class Nest<T> { }

    // Its name doubles in length with each level.
    internal sealed class Twice<TFirst, TSecond> { }

    internal static class Program
    {
        private static readonly List<object> Kept = new List<object>();

        private static void Make(Type innermost, int depth, Func<Type, Type> wrap)
        {
            for (Type type = innermost; depth > 0; depth--)
            {
                type = wrap(type);
                Kept.Add(Activator.CreateInstance(type));
            }
        }

        private static void Main()
        {
            foreach (Type innermost in new[] { typeof(int), typeof(long), typeof(int[]), typeof(int[,]) })
            {
                Make(innermost, 200, type => typeof(Nest<>).MakeGenericType(type));
                Make(innermost, 14, type => typeof(Twice<,>).MakeGenericType(type, type));
            }
            Console.WriteLine("ready");
            Console.ReadLine();
        }
    }
}
