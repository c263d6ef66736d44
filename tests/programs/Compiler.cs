// The shape "compiler" of BigHeap.cs: the SDK's C# compiler with a solution open, as in an editor.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Runtime.CompilerServices;
using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;

namespace BigHeap;

static class Compiler
{
    // Measured with SDK 10.0. The benchmarks divide by the count in the snapshot, not by this.
    const int ObjectsPerFile = 1950;
    const int FilesPerProject = 200;
    const int FilesPerBoundFile = 50;

    static readonly string Source = File.ReadAllText(Beside("BigHeap.cs"));
    static readonly MetadataReference[] Libraries =
    [
        .. new[] { typeof(object), typeof(Console), typeof(Enumerable) }
            .Select(type => MetadataReference.CreateFromFile(type.Assembly.Location)),
    ];
    static int fileCount;

    static string Beside(string name, [CallerFilePath] string self = "") =>
        Path.Combine(Path.GetDirectoryName(self), name);

    /// <summary>Projects that have about so many objects together.</summary>
    public static object Hold(int objects) =>
        Enumerable.Range(0, Math.Max(1, objects / ObjectsPerFile))
            .Select(_ => Parse(fileCount++))
            .Chunk(FilesPerProject)
            .Select(Open)
            .ToList();

    static SyntaxTree Parse(int number) => CSharpSyntaxTree.ParseText(
        Source.Replace("namespace BigHeap", $"namespace Copy{number}"), path: $"Copy{number}.cs");

    // The compiler makes syntax nodes, symbols and bound trees only when it is asked for them,
    // and holds the nodes of a method's body weakly.
    static List<object> Open(SyntaxTree[] files)
    {
        var options = new CSharpCompilationOptions(OutputKind.DynamicallyLinkedLibrary, concurrentBuild: false);
        var project = CSharpCompilation.Create("Project", files, Libraries, options);
        List<object> held = [project, project.GetSymbolsWithName(_ => true).ToList()];
        for (int i = 0; i < files.Length; i++)
        {
            var nodes = files[i].GetRoot().DescendantNodes().ToList();
            held.Add(nodes);
            if (i % FilesPerBoundFile == 0)
            {
                var model = project.GetSemanticModel(files[i]);
                nodes.ForEach(node => model.GetOperation(node));
                held.Add(model);
            }
        }
        return held;
    }
}
